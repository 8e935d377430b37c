# shellcheck shell=bash

# Writes a folder to standard output as an initramfs: uncompressed, because decompressing under
# emulation is slow, and undated, because other dates would shift the guest's instruction stream.
archive() (
	cd "$1" &&
		find . -exec touch -h -d @0 {} + &&
		find . -mindepth 1 -print0 | LC_ALL=C sort -z |
		cpio --quiet -0 -o -H newc -R 0:0 --reproducible
)
