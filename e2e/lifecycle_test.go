package e2e

import "testing"

// serverPID is a shell expression for the server of mnt.
const serverPID = `$(sed 's/.*"pid":\([0-9]*\).*/\1/' mnt/meta/status.json)`

// endServer signals the server of mnt, and waits until it has gone.
func endServer(signal string) string {
	return `pid=` + serverPID + `; kill -` + signal + ` $pid; while grep -qs '^State:.[^Z]' /proc/$pid/task/*/status; do sleep 0.02; done; `
}

func TestMountRefusals(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.sh(`mkdir -p d closed; echo a > d/a; ln -s d link; chmod 0 closed`)
		s.wantError(`mrfs mount mnt`, 2, "nothing to mount")
		s.wantError(`mrfs mount mnt 'd/['`, 2, "never closed")
		s.wantError(`mrfs mount mnt 'd/*.log'`, 1, "matches nothing")
		s.wantError(`mrfs mount link d/a`, 1, "holds the input")
		s.wantError(`mrfs mount d link`, 1, "holds the input")
		s.wantError(`mrfs mount mnt d -o mnt/x`, 1, "holds the output")
		s.wantError(`mrfs mount o/mnt d -o o`, 1, "lies in the output")
		s.wantError(`mrfs mount d/a/mnt d -o o`, 1, "not a directory")
		s.wantError(`mrfs mount mnt d --tmp nowhere`, 1, "--tmp")
		s.wantError(`mrfs unmount d`, 1, "not a mrfs mount")
		if s.sh(`id -u`) != "0\n" {
			s.wantError(`mrfs mount mnt closed`, 1, "closed", "permission denied")
			s.wantError(`mrfs mount closed d`, 1, "you may not write")
			s.wantError(`m=$(command -v mrfs); PATH=/nowhere $m mount mnt d`, 1, "fuse3")
		}
		s.want(`chmod 755 closed; ls`, "closed\nd\nlink\n")
	})
}

func TestRootNeedsNoFusermount(t *testing.T) {
	t.Parallel()
	needRoot(t)
	s := newMountSandbox(t)
	s.want(`echo a > a; m=$(command -v mrfs); PATH=/nowhere $m mount mnt a; cat mnt/in/main/*; PATH=/nowhere $m unmount mnt`, "a\n")
	s.wantError(`unshare -m sh -c 'mount -t tmpfs none /dev; mrfs mount mnt a'`, 1, "FUSE is not available", "mrfs run")
}

func TestABusyMountIsLeftAsItWas(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.sh(`echo a > a; mrfs mount mnt a -o out`)
		s.wantError(`mrfs mount mnt a`, 1, "mounted already")
		s.wantError(`exec 7< mnt/in/main/split-00000; mrfs unmount mnt 7<&-; :`, 1, "busy", "bash (pid")
		s.want(`test ! -e out/_SUCCESS; cat mnt/in/main/*; mrfs unmount mnt/; ls out`, "a\n_SUCCESS\n")
		s.want(`mrfs mount mnt a -o gone; exec 7< mnt/in/main/split-00000; mrfs unmount --abort mnt; ls . mnt`, ".:\na\nmnt\nout\n\nmnt:\n")
	})
}

func TestAMountThatEndsOtherwise(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.sh(`echo a > a; mrfs mount mnt a -o out; ` + endServer("KILL") + `! ls mnt/in/main`)
		s.wantError(`mrfs sync mnt`, 1, "dead")
		s.want(`mrfs mount mnt a -o out; cat mnt/in/main/*; `+endServer("KILL"), "a\n")
		s.wantError(`mrfs unmount mnt`, 1, "dead", "cleared")
		s.want(`mrfs mount mnt a -o out; `+endServer("TERM")+`ls mnt; test ! -e out/_SUCCESS`, "")
		s.wantError(`
			mrfs mount --foreground mnt a -o out &
			until test -e mnt/in; do sleep 0.02; done
			until umount mnt || fusermount3 -u mnt; do sleep 0.02; done 2> /dev/null
			wait $!`, 1, "without a commit")
	})
}

func TestCommandsStartedInTheMountAllFinish(t *testing.T) {
	t.Parallel()
	newMountSandbox(t).want(`seq 64 > n; mrfs mount mnt n --lines 1; (cd mnt/in/main; ls | xargs -P64 -n1 cat | sort -n) | cmp - n; mrfs unmount mnt`, "")
}

func TestExec(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.sh(`echo a > a; gzip < /etc/passwd | head -c 100 > cut.gz`)
		s.want(`echo b | mrfs exec a -o ok -- sh -c 'cat "$MRFS"/in/main/* -'; ls ok`, "a\nb\n_SUCCESS\n")
		s.want(`mrfs exec a -o no -- sh -c 'exit 7' || echo $?`, "7\n")
		s.want(`mrfs exec a -o no -- sh -c 'kill $$' || echo $?`, "143\n")
		s.want(`mrfs exec a -o no -- sh -c 'trap "exit 0" TERM; kill $PPID; while :; do sleep 0.02; done' || echo $?`, "143\n")
		s.wantError(`mrfs exec a -o no -- no-such-command`, 127, "no-such-command")
		s.wantError(`mrfs exec a cut.gz -o no -- sh -c 'cat "$MRFS"/in/main/* 2> /dev/null || true'`, 1, "not committed", "cut.gz")
		s.wantError(`mrfs exec a cut.gz -o no -- sh -c 'cat "$MRFS"/in/main/* 2> /dev/null'`, 1, "cut.gz")
		s.wantError(`mrfs exec a`, 2, "after --")
		s.want(`
			mrfs exec a -o no -- sh -c 'kill -9 $PPID' || true
			while test -n "$(ls "$TMPDIR")"; do sleep 0.02; done; ls`, "a\ncut.gz\nok\n")
	})
}

func TestOtherUsersAreKeptOut(t *testing.T) {
	t.Parallel()
	needRoot(t)
	s := newMountSandbox(t)
	other := s.asNobody()
	s.sh(`echo open > open; echo secret > secret; chmod 600 secret; mkdir -m 700 d; echo hidden > d/f; mrfs mount mnt open -o out`)
	other.sh(`! cat mnt/in/main/split-00000`)
	other.wantError(`mrfs unmount mnt`, 1, "another user")
	other.wantError(`mrfs unmount --abort mnt`, 1, "another user")
	s.sh(`mrfs unmount --abort mnt; mrfs mount mnt open secret d/f -o out --allow-other`)
	other.want(`cat mnt/in/main/* || true`, "open\n")
	other.sh(`! echo x > mnt/out/main/x`)
	other.wantError(`mrfs unmount mnt`, 1, "another user")
	s.want(`cat mnt/in/main/*; mrfs unmount mnt`, "open\nsecret\nhidden\n")
}
