"""What the domains share: arguments, arrays, quants, backends and threads."""
