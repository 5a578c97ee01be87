package fsnode

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mrfs/reader"
	"mrfs/split"
	"mrfs/store"
)

func TestEstimateAllowsForKeys(t *testing.T) {
	name := filepath.Join(t.TempDir(), "digits")
	if err := os.WriteFile(name, []byte(strings.Repeat("\n1\n", 200_000)), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{"", "offset", "path"} {
		in := split.Input{Name: "main", Paths: []split.Path{{Glob: name, MayBeLiteral: true}}, Reader: reader.Options{Key: key}}
		plan, err := split.NewPlan(store.Local{}, []split.Input{in})
		if err != nil {
			t.Fatal(err)
		}
		s := plan.Splits()[0]
		exact, err := split.NewOpener(store.Local{}, nil).Measure(s)
		if err != nil {
			t.Fatal(err)
		}
		if estimate := estimateSize(s); estimate < *exact.Size {
			t.Errorf("key %q: the estimate is %d, below the size, %d", key, estimate, *exact.Size)
		}
	}
}
