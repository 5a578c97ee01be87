//go:build !amd64 || purego

package dialect

import "encoding/binary"

// findByte gives a bit for each byte of block that equals c.
func findByte(block *[64]byte, c byte) (found uint64) {
	const ones, lows, gather = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x0002040810204081
	for i := 56; i >= 0; i -= 8 {
		x := binary.LittleEndian.Uint64(block[i:]) ^ ones*uint64(c)
		found = found<<8 | ^(x&lows+lows|x|lows)*gather>>56
	}
	return found
}
