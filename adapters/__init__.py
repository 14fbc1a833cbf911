"""Everything that touches the outside. It may import `agent` and `detector`.

`sources`, `plc` and `store` implement the agent's ports, and `sim` plays their other ends.
"""
