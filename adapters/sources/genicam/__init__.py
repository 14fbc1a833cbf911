"""GenICam cameras, through harvesters.

harvesters holds the interpreter's lock while it waits, and a vendor's producer may crash or hang.
So `device` and `worker` run in a process of their own, which `process` starts and watches.
`source` pairs the frames with parts, and never loads a producer.
"""
