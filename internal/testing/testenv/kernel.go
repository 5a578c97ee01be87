package testenv

import (
	"runtime"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// WithFailingCall runs fn on a thread where one system call always fails, as it would on
// another kernel or file system. The thread ends with fn, which must not call t.Fatal.
func WithFailingCall(t testing.TB, call uint32, errno syscall.Errno, fn func()) {
	t.Helper()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	done := make(chan syscall.Errno)
	go func() {
		runtime.LockOSThread()
		_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) // if not, the next call says so
		program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
		_, _, refused := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program)))
		if refused == 0 {
			fn()
		}
		done <- refused
	}()
	if refused := <-done; refused != 0 {
		Missing(t, "seccomp filters are not available: "+refused.Error())
	}
}
