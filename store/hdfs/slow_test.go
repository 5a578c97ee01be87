package hdfs

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"mrfs/internal/testing/hadooptest"
	"mrfs/internal/testing/storetest"
	"mrfs/store"
)

func TestSlowFailover(t *testing.T) {
	hadooptest.Slow(t)
	hadooptest.StartAnother(t, "--ha")
	f := newFixture(t)
	if root, _ := store.Cut(f.Dir); root != "hdfs://twins" {
		t.Fatalf("the directory is %s", f.Dir)
	}
	data := storetest.Noise(5 * testBlock)
	open := f.Open(f.Put("before", data))
	lock, err := f.Store.Lock(f.At("lock"))
	f.Must(err)
	w, err := f.Store.Create(f.At("across"))
	f.Must(err)
	f.Must(storetest.Second(w.Write(data)))

	hadooptest.Script(t, "kill", "namenode")
	finished := make(chan error)
	go func() { finished <- w.Finish() }() // while no NameNode is active
	hadooptest.Run(t, "hdfs", "haadmin", "-transitionToActive", "--forceactive", "namenode2")
	f.Must(<-finished)
	f.Holds("across", data)
	storetest.CheckRead(t, open, data, 0, len(data)+1)
	f.Must(lock.Check())
	f.Fails(storetest.Second(New().Lock(f.At("lock"))), store.ErrLocked)
	f.Must(lock.Release())

	// A new client first meets a standby, and then one that is silent.
	hadooptest.Script(t, "restart", "namenode")
	storetest.Run(t, func() store.Store { return New() }, f.Dir)
	standby := "hdfs://127.0.0.1:" + os.Getenv("MRFS_HADOOP_PORT") + "/"
	f.Fails(storetest.Second(impatient().Stat(standby)), os.ErrDeadlineExceeded, "is active", "name the nameservice")
	hadooptest.Script(t, "freeze", "namenode")
	f.Must(storetest.Second(New().Stat(f.At("before"))))
}

func TestSlowSilentHosts(t *testing.T) {
	hadooptest.Slow(t)
	f := newFixture(t)
	data := storetest.Noise(20 * testBlock)
	loc := f.Put("a", data)
	t.Run("DataNode", func(t *testing.T) {
		open := f.Open(loc)
		hadooptest.Freeze(t, "datanode1")
		wrote := make(chan error)
		go func() { wrote <- store.WriteFile(f.Store, f.At("b"), data) }()
		storetest.CheckRead(t, open, data, 0, len(data))
		f.Must(<-wrote)
		f.Holds("b", data)
	})
	t.Run("NameNode", func(t *testing.T) {
		hadooptest.Freeze(t, "namenode")
		for range 20 { // the first uses up the patience of all
			f.Fails(storetest.Second(f.Store.Stat(loc)), os.ErrDeadlineExceeded, "NameNode at 127.0.0.1:", "was silent")
		}
	})
}

// A job is stopped for over a minute, while a live one keeps its own lock.
func TestSlowLockTakeover(t *testing.T) {
	hadooptest.Slow(t)
	if loc := os.Getenv("LOCK_TO_HOLD"); loc != "" {
		lock, err := New().Lock(loc)
		fmt.Println(err)
		_, _ = io.Copy(io.Discard, os.Stdin)
		fmt.Println(lock.Check() != nil, lock.Release() != nil)
		return
	}
	f := newFixture(t)
	live, err := New().Lock(f.At("live"))
	f.Must(err)
	holder := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	holder.Env = append(os.Environ(), "LOCK_TO_HOLD="+f.At("lock"))
	stdin, _ := holder.StdinPipe()
	stdout, _ := holder.StdoutPipe()
	f.Must(holder.Start())
	says := bufio.NewScanner(stdout)
	if says.Scan(); says.Text() != "<nil>" {
		t.Fatal(says.Text())
	}
	f.Must(holder.Process.Signal(syscall.SIGSTOP))
	time.Sleep(45 * time.Second)
	f.Fails(storetest.Second(f.Store.Lock(f.At("lock"))), store.ErrLocked, "60 s")
	time.Sleep(17 * time.Second)
	heir, err := f.Store.Lock(f.At("lock"))
	f.Must(err)
	f.Fails(storetest.Second(f.Store.Lock(f.At("live"))), store.ErrLocked)

	f.Must(holder.Process.Signal(syscall.SIGCONT))
	f.Must(stdin.Close())
	if says.Scan(); says.Text() != "true true" {
		t.Errorf("the old holder's Check and Release failed: %s", says.Text())
	}
	f.Must(holder.Wait())
	f.Must(heir.Release())
	f.Must(live.Release())
}
