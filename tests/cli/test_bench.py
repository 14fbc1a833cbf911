"""`flawgate bench` runs every stage for real. How fast is not a test's business."""

import json


def test_bench_times_each_stage_and_the_line_loses_no_frame(flawgate):
    result = flawgate("bench", "--width", "320", "--height", "256", "--seconds", "0.3", "--json")
    figures = json.loads(result.stdout)
    line = figures["line"]
    assert list(figures["stages_ms"]) == ["read", "detect", "gates", "rules"]
    assert min(figures["engine"]["frames_per_s"], figures["files_per_s"], line["frames_per_s"]) > 0
    assert (line["frames_a_part"], line["frames_lost"], line["unanswered"]) == (10, 0, 0)
    assert 0 < line["half_load_p50_ms"] <= line["half_load_p99_ms"]


def test_bench_refuses_a_size_that_the_model_cannot_take(flawgate):
    result = flawgate("bench", "--width", "8192", "--height", "8192", "--pixel-mm", "0.4", status=2)
    assert "over the limit" in result.stderr
