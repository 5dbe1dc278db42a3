"""A kernel density estimate whose bandwidth is chosen by topology."""
