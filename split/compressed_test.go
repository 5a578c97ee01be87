package split_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/snappy"

	"mrfs/reader"
	"mrfs/split"
	"mrfs/store"
)

// A storedKind compresses text so that each piece of it is a block of its own.
type storedKind struct {
	name, codec string
	cut         bool
	store       func(t fataler, pieces []string) string
}

func (k storedKind) GoString() string { return k.name }

func streamsOf(codec string) func(fataler, []string) string {
	return func(t fataler, pieces []string) string { return compress(t, codec, pieces...) }
}

var storedKinds = []storedKind{
	{"one gzip member", "gzip", true, flushedGzip},
	{"bzip2", "bzip2", false, streamsOf("bzip2")},
	{"whole gzip", "gzip", false, streamsOf("gzip")},
	{"gzip members", "gzip", true, streamsOf("gzip")},
	{"BGZF", "gzip", true, bgzf},
	{"zstd frames", "zstd", true, func(t fataler, pieces []string) string {
		return "\x50\x2a\x4d\x18\x01\x00\x00\x00-" + compress(t, "zstd", pieces...)
	}},
	{"snappy-java", "snappy", false, javaSnappy},
	{"xz blocks", "xz", true, xzBlocks},
}

func flushedGzip(t fataler, pieces []string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	for _, piece := range pieces {
		_, _ = w.Write([]byte(piece))
		must(t, w.Flush())
	}
	must(t, w.Close())
	return out.String()
}

func bgzf(t fataler, pieces []string) (stored string) {
	for _, piece := range pieces {
		plain := compress(t, "gzip", piece)
		header := []byte(plain[:3] + "\x04" + plain[4:10] + "\x06\x00BC\x02\x00")
		stored += string(binary.LittleEndian.AppendUint16(header, uint16(len(plain)+7))) + plain[10:]
	}
	return stored
}

func javaSnappy(_ fataler, pieces []string) string {
	stored := []byte("\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01")
	for _, piece := range pieces {
		chunk := snappy.Encode(nil, []byte(piece))
		stored = append(binary.BigEndian.AppendUint32(stored, uint32(len(chunk))), chunk...)
	}
	return string(stored)
}

func xzBlocks(t fataler, pieces []string) string {
	text := strings.Join(pieces, "")
	xz := exec.Command("xz", "-T1", "--lzma2=preset=0,dict=4KiB", fmt.Sprint("--block-size=", len(text)/len(pieces)+1))
	xz.Stdin = strings.NewReader(text)
	stored, err := xz.Output()
	must(t, err)
	return string(stored)
}

// meteredStore counts the bytes that are read through it.
type meteredStore struct {
	store.Local
	read *atomic.Int64
}

type meteredFile struct {
	store.File
	read *atomic.Int64
}

func (m meteredStore) Open(loc string) (store.File, error) {
	f, err := m.Local.Open(loc)
	return meteredFile{f, m.read}, err
}

func (m meteredFile) ReadAt(p []byte, off int64) (int, error) {
	m.read.Add(int64(len(p)))
	return m.File.ReadAt(p, off)
}

func randomRows(seed byte, size int) string {
	random, rows := rand.New(rand.NewChaCha8([32]byte{seed})), []byte("id,note\n")
	for len(rows) < size {
		rows = fmt.Appendf(rows, "%d,\"%x\n%x\"\n", len(rows), random.Uint64(), random.Uint64())
	}
	return string(rows)
}

func TestLastSplitOfGzipTakesOnePassEver(t *testing.T) {
	text := randomRows(1, 10<<20)
	stored := compress(t, "gzip", text)
	for _, name := range []string{"a.txt.gz", "a.csv.gz"} {
		t.Setenv("XDG_CACHE_HOME", t.TempDir())
		in := split.Input{MaxSplit: 200_000, Reader: reader.Options{SplitCompressed: true}}
		plan, err := newPlan(in, writeFile(t, filepath.Join(t.TempDir(), name), stored))
		must(t, err)
		last := plan.Splits()[len(plan.Splits())-1]
		takesPass := func(s split.Split) bool {
			st := meteredStore{read: new(atomic.Int64)}
			var got strings.Builder
			must(t, split.NewOpener(st, nil).Write(&got, s))
			if got.Len() == 0 || !strings.HasSuffix(text, "\n"+got.String()) {
				t.Fatalf("%s: the last split has %d bytes, which do not end the file", name, got.Len())
			}
			return st.read.Load() > int64(len(stored))/2
		}
		if !takesPass(last) || takesPass(last) {
			t.Errorf("%s: the first job alone should take a pass", name)
		}
		pinned, err := split.NewOpener(store.Local{}, nil).Pin(last)
		must(t, err)
		t.Setenv("XDG_CACHE_HOME", t.TempDir())
		if takesPass(pinned) {
			t.Errorf("%s: a pinned split took a pass on another machine", name)
		}
	}
}

func TestIndexOfARewrittenFileIsNotUsed(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	name := filepath.Join(t.TempDir(), "a.gz")
	var first os.FileInfo
	for seed := range byte(2) {
		// The padding makes the two files equally long, and their ends alike.
		text := randomRows(seed, 600_000)
		writeFile(t, name, (compress(t, "gzip", text) + strings.Repeat("\x00", 400_000))[:400_000])
		if first == nil {
			first, _ = os.Stat(name)
		}
		must(t, os.Chtimes(name, first.ModTime(), first.ModTime()))
		splits, err := readAll(t, split.Input{Reader: reader.Options{SplitCompressed: true}}, 100_000, name)
		if err != nil || strings.Join(splits, "") != text || splits[2] == "" {
			t.Fatalf("version %d: %d splits, %v", seed, len(splits), err)
		}
	}
}

func TestFileThatCannotBeCutSaysWhy(t *testing.T) {
	text := strings.Repeat("some text\n", 50)
	for _, c := range []struct {
		name, stored string
		options      reader.Options
		want         string
	}{
		{"a.zst", compress(t, "zstd", text), reader.Options{}, "a single zstd frame; compress it with pzstd"},
		{"a.lz4", compress(t, "lz4", text), reader.Options{}, "lz4 can be read only from its start"},
		{"a.gz", compress(t, "gzip", text, text), reader.Options{Encoding: "gbk"}, "not UTF-8"},
		{"a.gz", compress(t, "gzip", "\xff\xfe", text), reader.Options{}, "not UTF-8"},
		{"a.gz", compress(t, "gzip", text, text), reader.Options{RecordSize: 10}, "only text"},
		{"a", text, reader.Options{Decode: "cat"}, "--decode"},
	} {
		c.options.SplitCompressed = true
		plan, err := newPlan(split.Input{MaxSplit: 10, Reader: c.options}, writeFile(t, filepath.Join(t.TempDir(), c.name), c.stored))
		must(t, err)
		if len(plan.Splits()) != 1 || len(plan.Warnings) != 1 || !strings.Contains(plan.Warnings[0], c.want) {
			t.Errorf("%s: %d splits and %q; want %q", c.name, len(plan.Splits()), plan.Warnings, c.want)
		}
	}
}
