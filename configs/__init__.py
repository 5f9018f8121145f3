"""Architecture presets, as YAML."""
