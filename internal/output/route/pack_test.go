package route

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
)

func samePath(key string) string { return key }

func inMemory(data []byte, runs []int64) Pack {
	return Pack{Open: func() (Source, error) { return keptOpen{bytes.NewReader(data)}, nil }, Runs: runs}
}

func unpackAll(t *testing.T, packs []Pack) (map[string]string, error) {
	var mu sync.Mutex
	files := map[string]string{}
	return files, Unpack(packs, t.TempDir(), 3, func(path string, records Content) error {
		var text strings.Builder
		err := records.CopyTo(&text)
		mu.Lock()
		defer mu.Unlock()
		if _, again := files[path]; again {
			t.Errorf("%s comes twice", path)
		}
		files[path] = text.String()
		return err
	})
}

// Small bounds give many runs, forgotten names and several merge passes.
func TestEachPathGetsItsRecordsInOrder(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		want, packs := map[string]string{}, make([]Pack, 1+random.IntN(3*maxOpenPacks))
		for i := range packs {
			var data bytes.Buffer
			p := NewPacker(&data)
			p.maxBatch, p.maxNames = 1<<random.IntN(18), 1<<random.IntN(14)
			writers := []io.WriteCloser{p.Writer(Dialect{End: '\n'}, new(Keys), samePath), p.Writer(Dialect{End: '\n'}, new(Keys), samePath)}
			for n := range random.IntN(100) {
				key, record := fmt.Sprint(random.IntN(40)), fmt.Sprintln(i, n)
				if random.IntN(200) == 0 {
					record = strings.Repeat("x", smallChunk) + record
				}
				want[key] += record
				_, err := io.WriteString(writers[random.IntN(2)], key+"\t"+record)
				must(t, err)
			}
			runs, err := p.Finish()
			must(t, err)
			packs[i] = inMemory(data.Bytes(), runs)
		}
		if got, err := unpackAll(t, packs); err != nil || !maps.Equal(got, want) {
			t.Errorf("seed %d: the files differ, or %v", seed, err)
		}
	}
}

func TestAPackThatIsCutShortIsAnError(t *testing.T) {
	for _, record := range []string{"1\n", strings.Repeat("x", 2*runBuffer) + "\n"} {
		var data bytes.Buffer
		p := NewPacker(&data)
		must(t, writeInPieces(p.Writer(Dialect{End: '\n'}, new(Keys), samePath), "a\t1\nb\t"+record, 1<<20))
		runs, err := p.Finish()
		must(t, err)
		for size := 0; size < data.Len(); size += 1 + size/8 {
			if _, err := unpackAll(t, []Pack{inMemory(data.Bytes()[:size], runs)}); !errors.Is(err, errDamaged) {
				t.Errorf("%d of %d bytes: %v", size, data.Len(), err)
			}
		}
	}
}
