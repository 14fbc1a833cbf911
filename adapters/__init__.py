"""Everything that touches the outside. It may import `agent` and `detector`.

`sources`, `plc` and `store` implement the agent's ports, `sim` plays the other end of their wires,
`drill` breaks those wires, and `cli` alone picks among them.
"""
