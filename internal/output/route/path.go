package route

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"strings"

	"mrfs/store"
)

// Of a name that is too long, this much is kept from each end.
const nameHead, nameTail = 160, 56

// A pathBuilder makes a path, with a hash in place of the middle of each name that
// is too long. It hashes as it goes, since a key may be a line of any length.
type pathBuilder struct {
	path      []byte
	nameStart int
	// sum has seen the last name up to its tail. It is nil while that name is whole.
	sum hash.Hash
}

// atName reports whether what is added next starts a name.
func (b *pathBuilder) atName() bool { return len(b.path) == b.nameStart }

func (b *pathBuilder) add(text string) {
	const step = 4 << 10
	for text != "" {
		piece, _, endsName := strings.Cut(text[:min(len(text), step)], "/")
		b.path, text = append(b.path, piece...), text[len(piece):]
		if endsName {
			b.endName()
			b.path, text = append(b.path, '/'), text[1:]
			b.nameStart = len(b.path)
		} else if len(b.path)-b.nameStart > step {
			b.hashMiddle()
		}
	}
}

// hashMiddle leaves only the last name's head and tail in the path.
func (b *pathBuilder) hashMiddle() {
	middle, tail := b.nameStart+nameHead, len(b.path)-nameTail
	if b.sum == nil {
		b.sum = sha256.New()
		b.sum.Write(b.path[b.nameStart:middle])
	}
	b.sum.Write(b.path[middle:tail])
	b.path = append(b.path[:middle], b.path[tail:]...)
}

func (b *pathBuilder) endName() {
	if b.sum == nil && len(b.path)-b.nameStart <= maxName {
		return
	}
	b.hashMiddle()
	name := string(b.path[b.nameStart:])
	b.sum.Write([]byte(name[nameHead:]))
	head, tail := strings.ToValidUTF8(name[:nameHead], ""), strings.ToValidUTF8(name[nameHead:], "")
	if !store.Hidden(name) {
		head = strings.TrimLeft(head, "._") // the bytes just dropped may have stood before these
	}
	b.path = fmt.Appendf(b.path[:b.nameStart], "%s%%~%x~%s", head, b.sum.Sum(nil)[:16], tail)
	b.sum = nil
}

func (b *pathBuilder) finish() string {
	b.endName()
	return string(b.path)
}

func shortenNames(path string) string {
	var b pathBuilder
	b.add(path)
	return b.finish()
}
