"""SASS as data: opcodes, register spans and control bits. Internal."""
