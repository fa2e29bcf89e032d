"""How work gets done, and never what comes of it: disks, downloads, devices, progress and the store."""
