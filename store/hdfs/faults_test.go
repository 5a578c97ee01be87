package hdfs

import (
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"mrfs/internal/testing/hadooptest"
	"mrfs/internal/testing/storetest"
	"mrfs/store"
)

// impatient is a store that gives up soon enough for a test.
func impatient() *Store {
	st := New()
	st.limits = limits{idle: 300 * time.Millisecond, patience: time.Second, greeting: 100 * time.Millisecond}
	return st
}

// serve listens on loopback until the test ends.
func serve(t *testing.T, handle func(net.Conn)) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			c, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer c.Close()
				handle(c)
			}()
		}
	}()
	return listener
}

func deadAddress(t *testing.T) string {
	listener := serve(t, nil)
	_ = listener.Close()
	return listener.Addr().String()
}

func silence(c net.Conn) { _, _ = io.Copy(io.Discard, c) }

func TestNoNameNode(t *testing.T) {
	configure(t)
	f := storetest.Fixture{T: t}
	for address, why := range map[string]string{
		deadAddress(t):                              "connection refused",
		serve(t, silence).Addr().String():           "was silent",
		serve(t, func(net.Conn) {}).Addr().String(): "",
	} {
		st := impatient()
		for range 3 {
			f.Fails(storetest.Second(st.Stat("hdfs://"+address+"/a")), os.ErrDeadlineExceeded, "cannot reach the NameNode at "+address, why)
		}
	}
}

// A relay stands before the cluster's NameNode, and can lose its reply to a call.
type relay struct {
	root string
	lose atomic.Pointer[string] // the name of that call
}

func newRelay(f fixture) *relay {
	root, _ := store.Cut(f.Dir)
	r := &relay{}
	r.root = scheme + serve(f.T, func(near net.Conn) {
		far, err := net.Dial("tcp", strings.TrimPrefix(root, scheme))
		if err != nil {
			return
		}
		defer far.Close()
		var losing atomic.Bool
		go func() {
			_, _ = io.Copy(far, readerFunc(func(p []byte) (int, error) {
				n, err := near.Read(p)
				if call := r.lose.Load(); call != nil && strings.Contains(string(p[:n]), *call) {
					losing.Store(r.lose.CompareAndSwap(call, nil))
				}
				return n, err
			}))
		}()
		_, _ = io.Copy(near, readerFunc(func(p []byte) (int, error) {
			if n, err := far.Read(p); !losing.Load() {
				return n, err
			}
			return 0, io.EOF
		}))
	}).Addr().String()
	return r
}

func TestLostReplies(t *testing.T) {
	f := newFixture(t)
	// Each waits out the library's five seconds, so they run together.
	done := make(chan error)
	ops := map[string]func(st *Store, dir string) error{
		"rename2":  func(st *Store, dir string) error { return st.Rename(dir+"/from", dir+"/to") },
		"delete":   func(st *Store, dir string) error { return st.Remove(dir + "/removed") },
		"addBlock": func(st *Store, dir string) error { return store.WriteFile(st, dir+"/a", []byte("whole")) },
		"complete": func(st *Store, dir string) error { return store.WriteFile(st, dir+"/b", []byte("whole")) },
	}
	f.Put("from", []byte("moved"))
	f.Put("removed", nil)
	for call, op := range ops {
		r := newRelay(f)
		r.lose.Store(&call)
		go func() {
			err := op(New(), r.root+f.path)
			if r.lose.Load() != nil {
				err = fmt.Errorf("no reply to %s was lost", call)
			}
			done <- err
		}()
	}
	for range ops {
		f.Must(<-done)
	}
	f.Holds("to", []byte("moved"))
	f.Holds("a", []byte("whole"))
	f.Holds("b", []byte("whole"))
	f.Fails(storetest.Second(f.Store.Stat(f.At("removed"))), fs.ErrNotExist)
}

func TestDataNodesKilled(t *testing.T) {
	f := newFixture(t, "dfs.blocksize=16m")
	data := storetest.Noise(24 << 20)
	loc := f.Put("a", data)
	// Readers start on either DataNode, in blocks that are too big for a socket's buffer.
	var readers []store.File
	for range 8 {
		readers = append(readers, f.Open(loc))
		storetest.CheckRead(t, readers[len(readers)-1], data, 0, 1<<20)
	}
	small, err := f.Store.Create(f.At("small"))
	f.Must(err)
	f.Must(storetest.Second(small.Write(data[:1000])))
	large, err := f.Store.Create(f.At("large"))
	f.Must(err)
	f.Must(storetest.Second(large.Write(data[:2<<20])))
	hasty, err := impatient().Open(loc)
	f.Must(err)
	defer hasty.Close()

	hadooptest.Kill(t, "datanode1")
	f.Must(small.Finish())
	f.Holds("small", data[:1000])
	if info, err := f.library().Stat(f.path + "/small"); err != nil || status(info).GetBlockReplication() != 2 {
		t.Errorf("the file does not ask for both replicas: %v", err)
	}
	for _, r := range readers {
		storetest.CheckRead(t, r, data, 1<<20, len(data))
	}
	if err := large.Finish(); err == nil || !strings.Contains(err.Error(), datanodeAddress(1)) {
		t.Errorf("a broken pipeline gave %v", err)
	}
	f.Fails(storetest.Second(f.Store.Stat(f.At("large"))), fs.ErrNotExist)

	hadooptest.Kill(t, "datanode2")
	f.Fails(storetest.Second(hasty.ReadAt(make([]byte, 10), 0)), os.ErrDeadlineExceeded, loc, datanodeAddress(2))
	patient := make(chan struct{})
	go func() {
		defer close(patient)
		storetest.CheckRead(t, readers[0], data, 0, 1<<20)
	}()
	hadooptest.Script(t, "start")
	<-patient
}

func datanodeAddress(n int) string {
	port, _ := strconv.Atoi(os.Getenv("MRFS_HADOOP_PORT"))
	return fmt.Sprint("localhost:", port+2+2*n)
}
