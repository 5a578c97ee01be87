package indexcache

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestSlotsOutliveTheirIndexAndResistDamage(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	x := Open("a", 16)
	x.Put(1, []byte("one"))
	x.Put(3, []byte("three"))
	again := Open("a", 16)
	if string(again.Get(3)) != "three" || again.Get(0) != nil || again.Get(2) != nil || again.Get(4) != nil || Open("b", 16).Get(1) != nil {
		t.Error("a slot does not hold what was put in it")
	}
	whole, err := os.ReadFile(x.path)
	if err != nil {
		t.Fatal(err)
	}
	for i := range whole {
		damaged := bytes.Clone(whole)
		damaged[i] ^= 1
		for _, stored := range [][]byte{damaged, whole[:i], whole[i:]} {
			if err := os.WriteFile(x.path, stored, 0o600); err != nil {
				t.Fatal(err)
			}
			if one, three := x.Get(1), x.Get(3); one != nil && string(one) != "one" || three != nil && string(three) != "three" {
				t.Fatalf("damage at %d gave %q and %q", i, one, three)
			}
		}
	}
}

func TestWithoutACacheTheNewestSlotsStay(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", os.DevNull)
	x, data := Open("unwritable", 1<<20), make([]byte, 1<<20)
	for slot := range int64(40) {
		x.Put(slot, data)
	}
	if x.Get(0) != nil || x.Get(39) == nil || unsaved.size > maxUnsaved {
		t.Errorf("memory holds %d bytes in %d slots", unsaved.size, len(unsaved.slots))
	}
}

func TestPruningSparesWhatWasUsedLast(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	var all []*Index
	for i, key := range []string{"old but read", "old", "new"} {
		x := Open(key, 16)
		x.Put(0, []byte(key))
		if err := os.Chtimes(x.path, time.Time{}, time.Unix(int64(i+1), 0)); err != nil {
			t.Fatal(err)
		}
		all = append(all, x)
	}
	all[0].Get(0)
	prune(filepath.Dir(all[0].path), 2*diskBlock)
	if all[0].Get(0) == nil || all[1].Get(0) != nil || all[2].Get(0) == nil {
		t.Error("pruning took the wrong index")
	}
}
