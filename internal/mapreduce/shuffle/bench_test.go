package shuffle

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
)

func randomText(r *rand.Rand, b []byte, n int) []byte {
	for range n {
		b = append(b, 'a'+byte(r.IntN(26)))
	}
	return b
}

// zipfWords returns lines of a word and what suffix adds.
func zipfWords(suffix func(*rand.Rand) string) []byte {
	r := rand.New(rand.NewPCG(3, 3))
	words := make([][]byte, 200_000)
	for i := range words {
		words[i] = randomText(r, nil, 2+r.IntN(9))
	}
	zipf := rand.NewZipf(r, 1.1, 2, uint64(len(words)-1))
	var b []byte
	for len(b) < 32<<20 {
		b = append(append(b, words[zipf.Uint64()]...), suffix(r)...)
	}
	return b
}

func uniqueKeys() []byte {
	r := rand.New(rand.NewPCG(4, 4))
	var b []byte
	for len(b) < 128<<20 {
		b = fmt.Appendf(randomText(r, b, 16), "\t%082d\n", r.Uint32())
	}
	return b
}

func BenchmarkShuffle(b *testing.B) {
	words := func() []byte { return zipfWords(func(*rand.Rand) string { return "\n" }) }
	values := func() []byte {
		return zipfWords(func(r *rand.Rand) string { return fmt.Sprintf("\t%d\n", r.IntN(10_000)) })
	}
	for _, c := range []struct {
		name string
		Options
		input func() []byte
	}{
		{"words", Options{}, words},
		{"count", Options{Reduce: Count}, words},
		{"values", Options{}, values},
		{"sum", Options{Reduce: Sum}, values},
		{"secondary", Options{Sort: "1,2n"}, values},
		{"unique", Options{}, uniqueKeys},
	} {
		b.Run(c.name, func(b *testing.B) {
			input := c.input()
			var file bytes.Buffer
			write := func() {
				file.Reset()
				m, err := NewMapper(&file, c.Options, 256<<20, nil)
				if err != nil {
					b.Fatal(err)
				}
				_, _ = m.Write(input)
				if err := m.Close(); err != nil {
					b.Fatal(err)
				}
			}
			write()
			b.Run("map", func(b *testing.B) {
				b.SetBytes(int64(len(input)))
				for b.Loop() {
					write()
				}
			})
			b.Run("merge", func(b *testing.B) {
				var files []File
				for rest := input; len(rest) > 0; {
					n := min(len(input)/8, len(rest)-1)
					n += bytes.IndexByte(rest[n:], '\n') + 1
					data, err := mapFile(c.Options, nil, string(rest[:n]))
					if err != nil {
						b.Fatal(err)
					}
					files, rest = append(files, memoryFile(data)), rest[n:]
				}
				b.SetBytes(int64(len(input)))
				for b.Loop() {
					if _, err := Merge(b.Context(), io.Discard, c.Options, 0, files, 256<<20, ""); err != nil {
						b.Fatal(err)
					}
				}
			})
		})
	}
}
