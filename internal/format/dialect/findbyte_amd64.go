//go:build !purego

package dialect

// findByte gives a bit for each byte of block that equals c.
//
//go:noescape
func findByte(block *[64]byte, c byte) uint64
