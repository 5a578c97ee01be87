package hdfs

import (
	"fmt"
	"testing"

	"mrfs/internal/testing/hadooptest"
	"mrfs/internal/testing/storetest"
	"mrfs/store"
)

func BenchmarkRead(b *testing.B) {
	const size = 128 << 20
	hadooptest.Need(b)
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	st := New()
	loc, err := st.Resolve("hdfs://" + hadooptest.Path())
	must(err)
	must(store.WriteFile(st, loc, storetest.Noise(size)))
	defer func() { must(st.Remove(loc)) }()
	for _, pattern := range []struct {
		name   string
		length int
		offset func(i int) int
	}{
		{"in order", 1 << 20, func(i int) int { return i << 20 }},
		{"in swapped pairs", 128 << 10, func(i int) int { return (i ^ 1) << 17 }},
		{"probes", 4096, func(i int) int { return i * 12_345 << 12 }},
	} {
		b.Run(fmt.Sprint(pattern.name, "/", pattern.length), func(b *testing.B) {
			f, err := st.Open(loc)
			must(err)
			defer f.Close()
			buf := make([]byte, pattern.length)
			b.SetBytes(int64(len(buf)))
			for i := 0; b.Loop(); i++ {
				must(storetest.Second(f.ReadAt(buf, int64(pattern.offset(i)%size))))
			}
		})
	}
}
