"""pycumem-nvcc, which takes nvcc's place in a project's own build."""
