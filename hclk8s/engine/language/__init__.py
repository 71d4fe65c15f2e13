"""The meaning of a configuration: which block needs which, and what each reference sees."""
