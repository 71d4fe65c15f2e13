"""What all commands share: flags, prompts, signals and failures."""
