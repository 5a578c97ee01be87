package route

import (
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"testing"

	"mrfs/internal/testing/testenv"
)

func TestPackersShareTheMemory(t *testing.T) {
	const limit = 8 << 20
	LimitMemory(limit)
	defer LimitMemory(0)
	lines := []byte(strings.Repeat("key\t"+strings.Repeat("x", 995)+"\n", 100))
	var packers []*Packer
	grew := testenv.MemoryGrowth(t, func() {
		// Each starts while the earlier ones hold what they took.
		for range 16 {
			p := NewPacker(io.Discard)
			packers = append(packers, p)
			w := p.Writer(Dialect{End: '\n'}, new(Keys), samePath)
			for range 30 {
				_, err := w.Write(lines)
				must(t, err)
			}
		}
	})
	// The race detector's shadow counts too. Packers that did not share would take 8 times the limit.
	if grew > 4*limit {
		t.Errorf("memory grew by %d MiB", grew>>20)
	}
	for _, p := range packers {
		p.Abort()
	}
	if b := shared.Load(); b.lent.Load() != 0 || b.packers.Load() != 0 {
		t.Errorf("%d bytes are still lent to %d packers", b.lent.Load(), b.packers.Load())
	}
}

func TestALongRecordIsHeldOnce(t *testing.T) {
	const length = 32 << 20
	piece := []byte(strings.Repeat("x", 1<<16))
	template, err := ParseTemplate("{key}")
	must(t, err)
	for _, start := range []string{"key\t", "all of this is the key"} {
		grew := testenv.MemoryGrowth(t, func() {
			p := NewPacker(io.Discard)
			w := p.Writer(Dialect{End: '\n'}, new(Keys), func(key string) string { return template.Path(key, "", "", "") })
			_, err := io.WriteString(w, start)
			for i := 0; i < length && err == nil; i += len(piece) {
				_, err = w.Write(piece)
			}
			must(t, err)
			must(t, w.Close())
			_, err = p.Finish()
			must(t, err)
		})
		if grew > length+length/2 {
			t.Errorf("%q: memory grew by %d MiB", start, grew>>20)
		}
	}
}

func TestALongNameHoldsTheHashOfAllOfIt(t *testing.T) {
	for _, length := range []int{maxName + 1, 4096, 4097, 4100, 10_000} {
		name := strings.Repeat("0123456789", 1000)[:length]
		sum := sha256.Sum256([]byte(name))
		short := fmt.Sprintf("%s%%~%x~%s", name[:160], sum[:16], name[length-56:])
		if got := shortenNames("a/" + name + "/" + name); got != "a/"+short+"/"+short {
			t.Errorf("a name of %d bytes gives %s", length, got)
		}
	}
}
