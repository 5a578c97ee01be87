package codec

import (
	"bytes"
	stdbzip2 "compress/bzip2"
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
)

// readBlocks returns copies of the blocks from an offset on, up to an error.
func readBlocks(stored []byte, from, until int64) (blocks []Block, err error) {
	r := NewBlockReader(bytes.NewReader(stored), int64(len(stored)), from)
	defer r.Close()
	r.Ahead(until)
	for {
		b, err := r.Next()
		if errors.Is(err, io.EOF) {
			return blocks, nil
		} else if err != nil {
			return blocks, err
		}
		blocks = append(blocks, Block{b.Anchor, bytes.Clone(b.Data)})
	}
}

func joined(blocks []Block) (data []byte) {
	for _, b := range blocks {
		data = append(data, b.Data...)
	}
	return data
}

func checkStarts(t *testing.T, stored, text []byte, wantBlocks int, starts func([]Block) []int64) {
	t.Helper()
	all, err := readBlocks(stored, 0, 0)
	if err != nil || len(all) != wantBlocks || all[0].Anchor != 0 || !bytes.Equal(joined(all), text) {
		t.Fatalf("%d blocks of %d bytes, %v; want %d of %d", len(all), len(joined(all)), err, wantBlocks, len(text))
	}
	for _, from := range starts(all) {
		want := slices.DeleteFunc(slices.Clone(all), func(b Block) bool { return b.Anchor < from })
		got, err := readBlocks(stored, from, from%3*int64(len(stored))/2)
		if err != nil || !slices.EqualFunc(got, want, func(a, b Block) bool { return a.Anchor == b.Anchor && bytes.Equal(a.Data, b.Data) }) {
			t.Fatalf("from %d: %d blocks, %v; want %d", from, len(got), err, len(want))
		}
	}
}

func everyOffset(stored []byte) func([]Block) []int64 {
	return func([]Block) (offsets []int64) {
		for i := range int64(len(stored) + 2) {
			offsets = append(offsets, i)
		}
		return offsets
	}
}

func streams(t *testing.T, texts ...string) (stored, text []byte) {
	for _, s := range texts {
		stored, text = append(stored, compress(t, ByName("bzip2"), []byte(s))...), append(text, s...)
	}
	return stored, text
}

func TestBlocksFromEveryOffset(t *testing.T) {
	stored, text := streams(t, "one\n", "", "", "two\nthr", "ee\n", "")
	checkStarts(t, stored, text, 3, everyOffset(stored))
}

func TestBlocksWithinAStream(t *testing.T) {
	text := logText(350_000)
	checkStarts(t, tool(t, text, "bzip2", "-1"), text, 4, func(all []Block) (offsets []int64) {
		for _, b := range all[1:] {
			offsets = append(offsets, b.Anchor-1, b.Anchor, b.Anchor+1)
		}
		return offsets
	})
}

func TestBlockLongerThanOneLookBack(t *testing.T) {
	text := noise(300_000)
	stored, text := streams(t, "a", string(text), "b")
	checkStarts(t, stored, text, 3, func(all []Block) []int64 {
		edge := all[1].Anchor + 128<<10
		return []int64{edge - 1, edge, edge + 1, edge + 5, all[2].Anchor}
	})
}

func TestFalseMagic(t *testing.T) {
	// A block lists the bytes it uses as bitmaps, so these bytes spell the magic.
	var used []byte
	for i := range magicBits {
		if uint64(blockMagic)>>(magicBits-1-i)&1 == 1 {
			used = append(used, byte(i))
		}
	}
	stored, text := streams(t, string(used), string(used), "end")
	magics := 0
	var word uint64
	for i := range len(stored) * 8 {
		if word = word<<1 | uint64(stored[i/8]>>(7-i%8)&1); word&(1<<magicBits-1) == blockMagic {
			magics++
		}
	}
	if magics != 5 {
		t.Fatalf("the file has %d magics, want 3 true and 2 false", magics)
	}
	checkStarts(t, stored, text, 3, everyOffset(stored))
}

func TestDamageIsNeverSkipped(t *testing.T) {
	stored, _ := streams(t, "one\n", "two\n", "three\n")
	all, _ := readBlocks(stored, 0, 0)
	for i := all[1].Anchor; i < all[2].Anchor; i++ {
		damaged := bytes.Clone(stored)
		damaged[i] ^= 0x80
		for _, from := range []int64{0, 1, 9, all[1].Anchor} {
			got, err := readBlocks(damaged, from, i%2*math.MaxInt64)
			if err == nil && !bytes.HasSuffix(joined(got), []byte("two\nthree\n")) {
				t.Errorf("damage at %d, read from %d: got %q", i, from, joined(got))
			}
		}
	}
	for n := all[2].Anchor + 1; n < int64(len(stored)); n++ {
		if _, err := readBlocks(stored[:n], all[2].Anchor, n); err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Errorf("cut at %d: %v", n, err)
		}
	}
	if len(ahead) != 0 {
		t.Errorf("%d slots were not given back", len(ahead))
	}
}

func TestStreamChecksum(t *testing.T) {
	stored, _ := streams(t, "one\n")
	stored[len(stored)-2] ^= 1
	if _, err := readBlocks(stored, 0, 0); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Error(err)
	}
}

func TestShrunkenFile(t *testing.T) {
	stored, _ := streams(t, "one\n")
	for _, from := range []int64{0, int64(len(stored))} {
		r := NewBlockReader(bytes.NewReader(stored), int64(len(stored)+20), from)
		var err error
		for err == nil {
			_, err = r.Next()
		}
		if !strings.Contains(err.Error(), "shorter") {
			t.Errorf("from %d: %v", from, err)
		}
	}
}

func TestRepetitiveText(t *testing.T) {
	for _, unit := range []string{"a", "ab", "aaaab", "aaaa\x00", string(noise(1024)), string(noise(9000))} {
		for _, size := range []int{4, 5, 259, lanes * pieceRows, 90_000} {
			text := []byte(strings.Repeat(unit, size/len(unit)+1))[:size]
			if got, err := readBlocks(tool(t, text, "bzip2"), 0, 0); err != nil || !bytes.Equal(joined(got), text) {
				t.Errorf("%d bytes of %.8q: %v", size, unit, err)
			}
		}
	}
}

// Hadoop 3.4.2's BZip2Codec wrote this file.
func TestRandomizedBlock(t *testing.T) {
	stored, err := os.ReadFile("testdata/randomized.bz2")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := readBlocks(stored, 0, 0); err != nil || string(joined(got)) != strings.Repeat("the same line again\n", 20_000) {
		t.Error(len(joined(got)), err)
	}
}

func FuzzBzip2(f *testing.F) {
	c := ByName("bzip2")
	f.Add(slices.Concat(compress(f, c, logText(200)), compress(f, c, []byte("aaaaaaaab"))), uint8(30))
	f.Add(compress(f, c, bytes.Repeat([]byte("abc"), 4000)), uint8(0))
	f.Fuzz(func(t *testing.T, stored []byte, from uint8) {
		all, err := readBlocks(stored, 0, 0)
		if err != nil && !errors.As(err, new(*Error)) {
			t.Fatalf("unexplained error %v", err)
		}
		if want, stdErr := io.ReadAll(stdbzip2.NewReader(bytes.NewReader(stored))); err == nil && stdErr == nil && !bytes.Equal(joined(all), want) {
			t.Fatal("differs from compress/bzip2")
		}
		rest, restErr := readBlocks(stored, int64(from), math.MaxInt64)
		if err == nil && (restErr != nil || !bytes.HasSuffix(joined(all), joined(rest))) {
			t.Fatalf("from %d: %v", from, restErr)
		}
	})
}
