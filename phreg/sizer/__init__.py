"""SiZer maps: computed natively, or by R's own packages."""
