package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/gzip"
)

func gzipOf(data []byte, level, flushEvery int) []byte {
	var stored bytes.Buffer
	w, _ := gzip.NewWriterLevel(&stored, level)
	for piece := range slices.Chunk(data, flushEvery) {
		_, _ = w.Write(piece)
		_ = w.Flush()
	}
	_ = w.Close()
	return stored.Bytes()
}

func bgzfOf(data []byte, level, size int) (stored []byte) {
	for _, piece := range append(slices.Collect(slices.Chunk(data, size)), nil) {
		var member bytes.Buffer
		w, _ := gzip.NewWriterLevel(&member, level)
		w.Extra = []byte("BC\x02\x00\x00\x00")
		_, _ = w.Write(piece)
		_ = w.Close()
		binary.LittleEndian.PutUint16(member.Bytes()[16:], uint16(member.Len()-1))
		stored = append(stored, member.Bytes()...)
	}
	return stored
}

func zstdFramesOf(t testing.TB, data []byte, size int) (stored []byte) {
	for piece := range slices.Chunk(data, size) {
		stored = append(append(stored, "\x50\x2a\x4d\x18\x02\x00\x00\x00hi"...), compress(t, ByName("zstd"), piece)...)
	}
	return stored
}

// counted counts the bytes that are read.
type counted struct {
	*bytes.Reader
	read atomic.Int64
}

func (c *counted) ReadAt(p []byte, off int64) (int, error) {
	c.read.Add(int64(len(p)))
	return c.Reader.ReadAt(p, off)
}

func fileOf(stored []byte, identity string) (File, *atomic.Int64) {
	data := &counted{Reader: bytes.NewReader(stored)}
	return File{Data: data, Size: data.Size(), Identity: func() string { return identity }}, &data.read
}

// rangeOf joins the blocks that are anchored in a range.
func rangeOf(s Seeker, start, end int64) (data []byte, err error) {
	blocks := s.From(start, end)
	defer blocks.Close()
	for {
		block, err := blocks.Next()
		switch {
		case errors.Is(err, io.EOF), err == nil && block.Anchor >= end:
			return data, nil
		case err != nil:
			return data, err
		case block.Anchor < start || len(data) > 32<<20:
			return nil, fmt.Errorf("got a block anchored at %d, after %d bytes", block.Anchor, len(data))
		}
		data = append(data, block.Data...)
	}
}

// inRanges reads all ranges at once, and counts those that hold data.
func inRanges(s Seeker, size, ranges int64) (data []byte, filled int, err error) {
	parts, errs := make([][]byte, ranges), make([]error, ranges)
	var group sync.WaitGroup
	for i := range ranges {
		group.Go(func() { parts[i], errs[i] = rangeOf(s, size*i/ranges, size*(i+1)/ranges) })
	}
	group.Wait()
	return bytes.Join(parts, nil), len(slices.DeleteFunc(parts, func(p []byte) bool { return len(p) == 0 })), errors.Join(errs...)
}

type seekable struct {
	name, codec  string
	stored, text []byte
}

func seekables(t *testing.T) []seekable {
	// Noise keeps the files long enough to be entered far from their start.
	text := slices.Concat(logText(300_000), noise(450_000), logText(300_000))
	bgzf, frames := bgzfOf(text, 1, 20_000), zstdFramesOf(t, text, 20_000)
	plain, blocks := tool(t, text, "gzip"), tool(t, text, "xz", "-0", "--block-size=70000")
	return []seekable{
		{"gzip", "gzip", plain, text},
		{"stored blocks", "gzip", gzipOf(text, 0, len(text)), text},
		{"flushed", "gzip", gzipOf(text, 5, 3000), text},
		{"padded members", "gzip", slices.Concat(gzipOf(nil, 1, 1), plain, make([]byte, 200_000), plain, make([]byte, 9)), slices.Concat(text, text)},
		{"BGZF", "gzip", bgzf, text},
		{"BGZF around gzip", "gzip", slices.Concat(bgzf, plain, bgzf), bytes.Repeat(text, 3)},
		{"BGZF inside BGZF", "gzip", bgzfOf(bgzf, 0, 65280), bgzf},
		{"frames", "zstd", frames, text},
		{"long frames", "zstd", zstdFramesOf(t, slices.Concat(text, text), 400_000), slices.Concat(text, text)},
		{"frames inside frames", "zstd", zstdFramesOf(t, frames, 150_000), frames},
		{"xz", "xz", blocks, text},
		{"xz streams", "xz", slices.Concat(blocks, make([]byte, 400), tool(t, nil, "xz"), tool(t, text[:99], "xz", "-0", "--check=crc32")), slices.Concat(text, text[:99])},
	}
}

func TestRangesHoldEveryBlockOnce(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	for _, s := range seekables(t) {
		c := ByName(s.codec)
		file, _ := fileOf(s.stored, s.name)
		if why, err := c.NewSeeker(file).(Doubter).Obstacle(); why != "" || err != nil {
			t.Errorf("%s cannot be cut: %s, %v", s.name, why, err)
		}
		// The second round finds the first one's index.
		for _, ranges := range []int64{7, 5} {
			if got, filled, err := inRanges(c.NewSeeker(file), file.Size, ranges); err != nil || !bytes.Equal(got, s.text) || filled < 3 {
				t.Errorf("%s: %d of %d ranges gave %d bytes, %v; want %d", s.name, filled, ranges, len(got), err, len(s.text))
			}
		}
		// The index knows nothing of this damage, as with a bad disk.
		for _, at := range []int{len(s.stored) * 2 / 7, len(s.stored) * 3 / 4} {
			damaged := bytes.Clone(s.stored)
			damaged[at] ^= 0x10
			file, _ := fileOf(damaged, s.name)
			if got, _, err := inRanges(c.NewSeeker(file), file.Size, 3); err == nil && !bytes.Equal(got, s.text) {
				t.Errorf("%s: damage at %d went unseen", s.name, at)
			}
		}
		cut, _ := fileOf(s.stored[:len(s.stored)-15], "")
		if _, _, err := inRanges(c.NewSeeker(cut), cut.Size, 2); err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Errorf("%s, cut short: %v", s.name, err)
		}
	}
}

func TestTheEndIsReadWithoutAPass(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", cache)
	text := noise(4 << 20)
	plain := gzipOf(text, 1, len(text))
	// readEnd reports whether it took a pass.
	readEnd := func(codec string, stored []byte, identity, pin string) bool {
		t.Helper()
		file, read := fileOf(stored, identity)
		seeker := ByName(codec).NewSeeker(file)
		if pin != "" {
			seeker.(Pinner).Adopt(pin)
		}
		if got, err := rangeOf(seeker, file.Size-200_000, file.Size); err != nil || len(got) == 0 || !bytes.HasSuffix(text, got) {
			t.Fatalf("%s: got %d bytes, %v", codec, len(got), err)
		}
		return read.Load() > file.Size/2
	}
	if readEnd("gzip", bgzfOf(text, 1, 60_000), "", "") || readEnd("zstd", zstdFramesOf(t, text, 100_000), "", "") {
		t.Error("BGZF or zstd frames took a pass")
	}
	if !readEnd("gzip", plain, "a", "") || readEnd("gzip", plain, "a", "") || !readEnd("gzip", plain, "changed", "") {
		t.Error("gzip should take one pass for each identity")
	}
	indexes, _ := filepath.Glob(filepath.Join(cache, "mrfs", "index", "*"))
	for _, index := range indexes {
		if err := os.WriteFile(index, text[:3<<20], 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if !readEnd("gzip", plain, "a", "") || readEnd("gzip", plain, "a", "") {
		t.Error("a damaged index should cost one pass")
	}
	file, _ := fileOf(plain, "")
	pin, err := ByName("gzip").NewSeeker(file).(Pinner).Pin(file.Size-200_000, file.Size)
	if err != nil || readEnd("gzip", plain, "", pin) {
		t.Errorf("a pin did not spare the pass: %v", err)
	}
}

func TestObstacles(t *testing.T) {
	text := logText(3000)
	blocks := tool(t, text, "xz", "-0", "--block-size=1000")
	for _, s := range []struct {
		codec  string
		stored []byte
		want   string
	}{
		{"gzip", tool(t, text, "gzip"), "a single deflate block"},
		{"zstd", tool(t, text, "zstd"), "a single zstd frame"},
		{"zstd", zstdFramesOf(t, text, len(text)), "a single zstd frame"},
		{"xz", tool(t, text, "xz", "-0"), "a single xz block"},
		{"xz", blocks[:len(blocks)-4], "index is missing"},
	} {
		file, _ := fileOf(s.stored, "")
		if why, err := ByName(s.codec).NewSeeker(file).(Doubter).Obstacle(); err != nil || !strings.Contains(why, s.want) {
			t.Errorf("got %q, %v; want %q", why, err, s.want)
		}
	}
}

// fuzzSeeker holds ranges that can be read to give what the plain decoder does.
func fuzzSeeker(f *testing.F, codec string, seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed, uint8(3))
	}
	c := ByName(codec)
	f.Fuzz(func(t *testing.T, stored []byte, ranges uint8) {
		want, wantErr := c.Decode(nil, stored, 1<<20)
		if errors.Is(wantErr, ErrTooLarge) {
			t.Skip("long data adds only time")
		}
		file, _ := fileOf(stored, "")
		seeker := c.NewSeeker(file)
		if _, err := seeker.(Doubter).Obstacle(); err != nil || wantErr != nil && !errors.As(wantErr, new(*Error)) {
			t.Fatalf("unexplained errors %v and %v", err, wantErr)
		}
		got, _, err := inRanges(seeker, file.Size, int64(ranges%4)+1)
		if err == nil && (wantErr != nil || !bytes.Equal(got, want)) {
			t.Fatalf("ranges gave %q; the plain decoder gave %q, %v", got, want, wantErr)
		}
		if err != nil && wantErr == nil && !bytes.Contains(stored, []byte("BC\x02\x00")) {
			t.Fatalf("only the ranges fail: %v", err)
		}
	})
}

func FuzzGzipRanges(f *testing.F) {
	text := logText(200)
	fuzzSeeker(f, "gzip", gzipOf(text, 5, 50), slices.Concat(bgzfOf(text, 1, 80), []byte{0, 0}, gzipOf(text, 0, 90)))
}

func FuzzZstdRanges(f *testing.F) { fuzzSeeker(f, "zstd", zstdFramesOf(f, logText(200), 70)) }

func FuzzXZRanges(f *testing.F) {
	stream := tool(f, logText(200), "xz", "--lzma2=dict=4KiB", "--block-size=70", "--check=none")
	fuzzSeeker(f, "xz", stream, slices.Concat(stream, make([]byte, 4), stream))
}
