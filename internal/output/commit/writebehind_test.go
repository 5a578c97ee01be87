package commit

import (
	"path/filepath"
	"testing"

	"mrfs/internal/output/spool"
	"mrfs/store"
)

func TestOnlyFilesThatWillBeSyncedAreWrittenBehind(t *testing.T) {
	loc := filepath.Join(t.TempDir(), "file")
	file, err := store.Local{}.Create(loc)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Abort()
	if _, behind := writingBehind(file, spool.Unsynced{Store: store.Local{}}, loc).(*writeBehind); behind {
		t.Error("a scratch file is sent to the disk")
	}
	w := writingBehind(file, store.Local{}, loc).(*writeBehind)
	for _, size := range []int{writeBehindStep - 1, 2, 3} {
		if n, err := w.Write(make([]byte, size)); n != size || err != nil {
			t.Fatal(n, err)
		}
	}
	if w.started != writeBehindStep+1 {
		t.Errorf("the disk was asked for %d bytes", w.started)
	}
}
