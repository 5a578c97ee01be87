package store

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"mrfs/internal/base/host"
	"mrfs/internal/testing/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// foreignLock makes the lock of a job on another machine, last renewed at the given time.
func foreignLock(t *testing.T, renewed time.Time) (loc string) {
	loc = filepath.Join(t.TempDir(), "lock")
	must(t, os.WriteFile(loc, []byte("1-a-b-c-1-1-true MARK\n"), 0o666))
	must(t, os.Chtimes(loc, renewed, renewed))
	return loc
}

func withLockTimes(t *testing.T, renewal, lease time.Duration) {
	oldRenewal, oldLease := lockRenewal, lockLease
	lockRenewal, lockLease = renewal, lease
	t.Cleanup(func() { lockRenewal, lockLease = oldRenewal, oldLease })
}

func TestALockThatIsRenewedHoldsAgainstOtherMachines(t *testing.T) {
	withLockTimes(t, 10*time.Millisecond, 10*time.Second)
	loc := filepath.Join(t.TempDir(), "lock")
	held, err := Local{}.Lock(loc)
	must(t, err)
	seen, err := lookAtLock(loc)
	must(t, err)
	defer seen.file.Close()
	if err := seen.awaitLapse(); !errors.Is(err, ErrLocked) {
		t.Errorf("watching a live lock gave %v", err)
	}
	must(t, held.Release())
}

func TestAnotherMachinesLockPassesToOneJobWhenItLapses(t *testing.T) {
	withLockTimes(t, 10*time.Millisecond, 100*time.Millisecond)
	for range 5 {
		loc := foreignLock(t, time.Now())
		won := make(chan Lock, 8)
		var jobs sync.WaitGroup
		for range cap(won) {
			jobs.Go(func() {
				lock, err := Local{}.Lock(loc)
				if err == nil {
					won <- lock
				} else if !errors.Is(err, ErrLocked) {
					t.Error(err)
				}
			})
		}
		jobs.Wait()
		if len(won) != 1 {
			t.Fatalf("%d jobs have the lock", len(won))
		}
		must(t, (<-won).Release())
		if left, _ := os.ReadDir(filepath.Dir(loc)); len(left) > 0 {
			t.Errorf("%v is left", left)
		}
	}
}

func TestALongDeadLockIsTakenWithoutWatching(t *testing.T) {
	withLockTimes(t, time.Second, 24*time.Hour)
	loc := foreignLock(t, time.Now().AddDate(0, 0, -2))
	must(t, os.WriteFile(loc+"-takeover", nil, 0o666)) // a job died while it took over
	lock, err := Local{}.Lock(loc)
	must(t, err)
	must(t, lock.Release())
}

func TestALockHoldsWithoutFlock(t *testing.T) {
	for _, errno := range []unix.Errno{unix.ENOSYS, unix.ENOLCK} {
		loc := filepath.Join(t.TempDir(), "lock")
		var first Lock
		var firstErr, secondErr error
		testenv.WithFailingCall(t, unix.SYS_FLOCK, errno, func() {
			first, firstErr = Local{}.Lock(loc)
			_, secondErr = Local{}.Lock(loc)
		})
		must(t, firstErr)
		if !errors.Is(secondErr, ErrLocked) {
			t.Errorf("the second job got %v", secondErr)
		}
		must(t, first.Release())
	}
}

func TestStatWithoutStatx(t *testing.T) {
	dir := t.TempDir()
	must(t, errors.Join(os.WriteFile(dir+"/file", []byte("data"), 0o600), os.Mkdir(dir+"/dir", 0o700), os.Symlink("file", dir+"/link")))
	describe := func() (infos []Info, err error) {
		f, err := Local{}.Open(dir + "/file")
		if err != nil {
			return nil, err
		}
		defer f.Close()
		open, statErr := f.Stat()
		infos, err = Local{}.List(dir)
		return append(infos, open), errors.Join(err, statErr)
	}
	want, err := describe()
	must(t, err)
	for _, errno := range []unix.Errno{unix.ENOSYS, unix.EPERM} {
		var got []Info
		testenv.WithFailingCall(t, unix.SYS_STATX, errno, func() { got, err = describe() })
		must(t, err)
		for i, info := range want {
			if info.Born = 0; got[i] != info {
				t.Errorf("got %+v, want %+v", got[i], info)
			}
		}
	}
}

func TestSyncReportsFailedWritesBeforeLinux58(t *testing.T) {
	dir := t.TempDir()
	var locs []string
	for i := range syncOneByOne + 1 {
		locs = append(locs, filepath.Join(dir, strconv.Itoa(i)))
		must(t, os.WriteFile(locs[i], nil, 0o600))
	}
	f, err := os.Open(dir)
	must(t, err)
	defer f.Close()
	var today, before error
	testenv.WithFailingCall(t, unix.SYS_FSYNC, unix.EIO, func() {
		today = Local{}.Sync(locs...)
		const claimLinux26 = 0x20000
		_, _, _ = unix.RawSyscall(unix.SYS_PERSONALITY, claimLinux26, 0, 0)
		before = Local{}.Sync(locs...)
	})
	if trusted := kernelIsAtLeast(5, 8) && host.OnOwnDisk(f); !errors.Is(before, unix.EIO) || trusted != (today == nil) {
		t.Errorf("an old kernel gave %v, and this one %v", before, today)
	}
}
