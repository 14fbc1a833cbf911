"""`cuda` needs torch and `cpu` needs OpenVINO; `select` loads only the one that is wanted."""
