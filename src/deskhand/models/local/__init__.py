"""The embedded model: its weights, llama.cpp in this process, and how tools are put to it."""
