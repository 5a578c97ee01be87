package commit

import (
	"io"

	"golang.org/x/sys/unix"

	"mrfs/internal/output/spool"
	"mrfs/store"
)

// writeBehindStep is how much is written between two requests to the disk.
const writeBehindStep = 8 << 20

// A writeBehind has the disk start on a local file while more is being made. Linux would
// leave it all to the sync at the task's end, during which the task's core is idle.
type writeBehind struct {
	io.Writer
	fd               int
	started, written int64
}

// writingBehind returns w itself unless that is a local file that will be synced.
func writingBehind(w store.Writer, st store.Store, loc string) io.Writer {
	file, isLocal := w.(interface{ Fd() uintptr })
	if _, unsynced := store.As[spool.Unsynced](st, loc); !isLocal || unsynced {
		return w
	}
	return &writeBehind{Writer: w, fd: int(file.Fd())}
}

func (w *writeBehind) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	w.written += int64(n)
	if w.written-w.started >= writeBehindStep {
		// This does not wait for the disk, so it leaves any failure for the sync to report.
		_ = unix.SyncFileRange(w.fd, w.started, w.written-w.started, unix.SYNC_FILE_RANGE_WRITE)
		w.started = w.written
	}
	return n, err
}
