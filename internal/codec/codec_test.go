package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/snappy"

	"mrfs/internal/testing/testenv"
)

func logText(size int) []byte {
	rng := rand.New(rand.NewPCG(1, 2))
	var text []byte
	for i := 0; len(text) < size; i++ {
		text = fmt.Appendf(text, "10.0.%d.%d - [%08d] \"GET /item/%x\" %s\n", rng.IntN(4), rng.IntN(256), i, rng.IntN(5000), strings.Repeat("=", rng.IntN(9)))
	}
	return text[:size]
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func compress(t testing.TB, c *Codec, data []byte) []byte {
	t.Helper()
	var stored bytes.Buffer
	w, err := c.NewWriter(&stored)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := w.Write(data); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return stored.Bytes()
}

func decompress(c *Codec, stored io.Reader) ([]byte, error) {
	r, err := c.NewReader(stored)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func tool(t testing.TB, input []byte, command ...string) []byte {
	t.Helper()
	testenv.NeedTools(t, command[0])
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin = bytes.NewReader(input)
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(command, err)
	}
	return out
}

func writable() []*Codec {
	return slices.DeleteFunc(slices.Clone(table), func(c *Codec) bool { return c.newEncoder == nil })
}

func javaSnappyOf(text []byte) []byte {
	chunk := snappy.Encode(nil, text)
	return append(binary.BigEndian.AppendUint32([]byte(javaSnappyMagic+"\x00\x00\x00\x01\x00\x00\x00\x01"), uint32(len(chunk))), chunk...)
}

func TestDecodedName(t *testing.T) {
	for name, want := range map[string]string{"a.csv.GZ": "a.csv", "a.vcf.bgz": "a.vcf", "A.TGZ": "A.tar", "a.txz": "a.tar", "a.zstd": "a", "a.csv": "a.csv"} {
		if got := DecodedName(name); got != want {
			t.Errorf("%s gives %s, want %s", name, got, want)
		}
	}
}

func TestByMagic(t *testing.T) {
	text := logText(600)
	for _, s := range append(samples(t, text), sample{"pzstd", ByName("zstd"), tool(t, text, "pzstd", "-c"), true}) {
		want := s.codec
		if s.name == "deflate" || s.name == "snappy" || s.name == "lz4" {
			want = nil
		}
		if got := ByMagic(s.stored); got != want {
			t.Errorf("%s is taken for %v", s.name, got)
		}
	}
}

// fuzzDecoder holds a codec to give data or to explain itself, whatever it reads.
func fuzzDecoder(f *testing.F, c *Codec, seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := c.Decode(nil, data, 1<<20); err != nil && !errors.As(err, new(*Error)) && !errors.Is(err, ErrTooLarge) {
			t.Fatalf("unexplained error %v", err)
		}
	})
}

func FuzzJavaSnappy(f *testing.F) { fuzzDecoder(f, ByName("snappy"), javaSnappyOf(logText(300))) }

func TestLookup(t *testing.T) {
	for _, name := range Names() {
		c := ByName(name)
		if ByPath("a.b/c"+strings.ToUpper(c.Ext)) != c || ByClass(c.Class()) != c {
			t.Errorf("%s is not found by its extension and class", name)
		}
	}
	if ByName("none") != nil || ByPath("a.gz/b") != nil || ByPath("a.gzz") != nil || ByClass("GzipCodec") != nil {
		t.Error("found a codec where there is none")
	}
}

func TestRoundTripAndConcatenation(t *testing.T) {
	for _, c := range writable() {
		var stored, want []byte
		for _, data := range [][]byte{nil, []byte("a"), logText(150_000), nil, noise(writtenChunk), make([]byte, 300_000)} {
			one := compress(t, c, data)
			if got, err := c.Decode(nil, one, int64(len(data))); err != nil || !bytes.Equal(got, data) {
				t.Errorf("%s: %d bytes came back as %d, %v", c.Name, len(data), len(got), err)
			}
			stored, want = append(stored, one...), append(want, data...)
		}
		if got, err := decompress(c, iotest.HalfReader(bytes.NewReader(stored))); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s: joined streams gave %d bytes, %v; want %d", c.Name, len(got), err, len(want))
		}
		if _, err := c.Decode(nil, stored, int64(len(want)-1)); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: past the limit: %v", c.Name, err)
		}
	}
}

func TestToolsAgree(t *testing.T) {
	text := logText(200_000)
	for _, command := range []string{"gzip", "bzip2 -1", "zstd", "zstd --long", "lz4", "lz4 -l", "lz4 -B4 -BD -BX", "xz", "xz -1 --block-size=30000 --check=sha256", "xz --x86 --lzma2"} {
		args := strings.Fields(command)
		c := ByName(args[0])
		if got, err := decompress(c, bytes.NewReader(tool(t, text, args...))); err != nil || !bytes.Equal(got, text) {
			t.Errorf("reading what %s wrote: %d bytes, %v", command, len(got), err)
		}
		if c.Name != "lz4" && c.Name != "xz" && !bytes.Equal(tool(t, compress(t, c, text), c.Name, "-d"), text) {
			t.Errorf("%s reads something else than was written", c.Name)
		}
	}
}

type sample struct {
	name    string
	codec   *Codec
	stored  []byte
	checked bool // it has checksums
}

func samples(t testing.TB, text []byte) []sample {
	all := []sample{
		{"lz4 frames", ByName("lz4"), tool(t, text, "lz4"), true},
		{"snappy frames", ByName("snappy"), snappyFramesOf(text), true},
		{"snappy-java", ByName("snappy"), javaSnappyOf(text), false},
		{"xz", ByName("xz"), tool(t, text, "xz", "-0"), true},
	}
	for _, c := range writable() {
		all = append(all, sample{c.Name, c, compress(t, c, text), c.Name != "lz4" && c.Name != "snappy"})
	}
	return all
}

func TestBadDataIsAnError(t *testing.T) {
	text := logText(600)
	for _, s := range samples(t, text) {
		refused := func(what string, stored []byte, words string) {
			t.Helper()
			_, err := decompress(s.codec, bytes.NewReader(stored))
			if !errors.As(err, new(*Error)) || !strings.Contains(err.Error(), words) {
				t.Errorf("%s, %s: got %v, want an error with %q", s.name, what, err, words)
			}
		}
		refused("0 bytes", nil, "empty")
		refused("plain text", text, "not "+s.codec.Name+" data")
		for n := 1; n < len(s.stored); n++ {
			// A header alone is a whole stream.
			if (s.name != "snappy frames" || n != 10) && (s.name != "snappy-java" || n != javaSnappyHeader) {
				refused(fmt.Sprint("cut at ", n), s.stored[:n], "truncated")
			}
		}
		for n := 1; n < 20; n++ {
			refused(fmt.Sprint(n, " bytes of junk"), slices.Concat(s.stored, text[:n]), "")
		}
		refused("junk behind zeros", slices.Concat(s.stored, make([]byte, 512), text[:20]), "")
		padded := slices.Concat(s.stored, make([]byte, 200_000), s.stored, make([]byte, 512))
		if s.name != "gzip" && s.name != "xz" {
			refused("a tail of zeros", slices.Concat(s.stored, make([]byte, 512)), "")
		} else if got, err := decompress(s.codec, bytes.NewReader(padded)); err != nil || !bytes.Equal(got, slices.Concat(text, text)) {
			t.Errorf("%s with padding: %d bytes, %v", s.name, len(got), err)
		}
		for i := range s.stored {
			damaged := bytes.Clone(s.stored)
			damaged[i] ^= 0x10
			if got, err := decompress(s.codec, bytes.NewReader(damaged)); s.checked && err == nil && !bytes.Equal(got, text) {
				t.Errorf("%s: damage at %d went unseen", s.name, i)
			}
		}
	}
}

func TestReadErrorsPassThrough(t *testing.T) {
	broken := errors.New("disk on fire")
	for _, s := range samples(t, logText(600)) {
		for n := range len(s.stored) + 1 {
			_, err := decompress(s.codec, io.MultiReader(bytes.NewReader(s.stored[:n]), iotest.ErrReader(broken)))
			if !errors.Is(err, broken) {
				t.Fatalf("%s, failing after %d bytes: %v", s.name, n, err)
			}
		}
	}
}

func TestLengthFieldsAllocateNothing(t *testing.T) {
	for _, claim := range []struct{ codec, stored string }{
		{"snappy", "\x7f\xff\xff\xff\x03\xff\xff\xffabc"},
		{"snappy", "\x7f\xff\xff\xff\x00\x00\x00\x06\xff\xff\xff\x1f\x00a"},
		{"lz4", "\x7f\xff\xff\xff\x00\x00\x00\x02\xf0a"},
		{"zstd", "\x28\xb5\x2f\xfd\x00\xa8\x09\x00\x00a"},
		{"zstd", "\x28\xb5\x2f\xfd\xa0\x00\x00\x00\x70\x09\x00\x00a"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := decompress(ByName(claim.codec), strings.NewReader(claim.stored))
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err == nil || used > 2<<20 {
			t.Errorf("%s %q: allocated %d bytes, %v", claim.codec, claim.stored, used, err)
		}
	}
}

func FuzzFraming(f *testing.F) {
	codecs := []*Codec{ByName("snappy"), ByName("lz4")}
	for _, c := range codecs {
		f.Add(compress(f, c, logText(300)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, c := range codecs {
			if _, err := c.Decode(nil, data, 1<<20); err != nil && !errors.As(err, new(*Error)) && !errors.Is(err, ErrTooLarge) {
				t.Fatalf("%s: unexplained error %v", c.Name, err)
			}
			if got, err := c.Decode(nil, compress(t, c, data), 1<<30); err != nil || !bytes.Equal(got, data) {
				t.Fatalf("%s: came back as %q, %v", c.Name, got, err)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	text := logText(8 << 20)
	for _, c := range writable() {
		b.Run(c.Name, func(b *testing.B) {
			stored, buf := compress(b, c, text), make([]byte, len(text)+1)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := c.Decode(buf, stored, int64(len(text))); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func snappyFramesOf(text []byte) []byte {
	var stored bytes.Buffer
	w := snappy.NewBufferedWriter(&stored)
	_, _ = w.Write(text)
	_ = w.Close()
	return stored.Bytes()
}

// Routed outputs make a stream for each of very many small files.
func BenchmarkSmallStream(b *testing.B) {
	text := logText(100)
	for _, c := range writable() {
		b.Run(c.Name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				compress(b, c, text)
			}
		})
	}
}
