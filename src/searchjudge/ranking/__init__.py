"""Where each judged document landed."""
