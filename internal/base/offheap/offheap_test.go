package offheap

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestABufferKeepsItsBytesAsItGrows(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	var b Buffer
	for range 2 {
		var want []byte
		for size := 1; len(want) < 5<<20; size += size/2 + 1 {
			piece := make([]byte, size)
			_, _ = random.Read(piece)
			want = append(want, piece...)
			if err := b.Append(piece); err != nil || !bytes.Equal(b.Bytes(), want) {
				t.Fatalf("wrong at %d bytes: %v", len(want), err)
			}
		}
		b.Free()
	}
}

func TestMoveLeavesTheNeighboursAlone(t *testing.T) {
	memory, err := Allocate(4 << 20)
	if err != nil {
		t.Fatal(err)
	}
	defer Release(memory)
	for _, cut := range [][2]int{{0, 10}, {0, 2 << 20}, {1, 3<<20 + 1}, {4097, 3<<20 + 5000}} {
		_, _ = rand.NewChaCha8([32]byte{}).Read(memory)
		want, from, to := bytes.Clone(memory), cut[0], cut[1]
		moved := Move(nil, memory[from:to])
		if !bytes.Equal(moved, want[from:to]) || !bytes.Equal(memory[:from], want[:from]) || !bytes.Equal(memory[to:], want[to:]) {
			t.Errorf("moving %v went wrong", cut)
		}
	}
}
