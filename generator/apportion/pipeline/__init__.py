"""One environment from its spec through render, gate and checks to out/."""
