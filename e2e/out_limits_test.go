package e2e

import (
	"strconv"
	"strings"
	"testing"

	"mrfs/internal/testing/testenv"
)

// threeOutputs are one of each kind: written in place, encoded, and routed.
const threeOutputs = ` -o plain=plain -o packed=packed -o routed=routed --set packed.compress=gzip --set routed.route='{key}/{file}' `

func TestTwoHundredWritersAtOnce(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.want(`
			mrfs mount mnt`+threeOutputs+`; mkfifo gate; exec 3<> gate
			for w in {1..200}; do {
				read -ru 3
				for o in mnt/out/*; do
					printf 'k\t%s' $w > $o/$w; echo . >> $o/$w
					{ printf 'k\t%s' $w; echo .; } >> $o/shared
				done
			} & done
			seq 200 >&3; wait; mrfs unmount mnt
			seq -f %g. 200 | sed p | sort > want
			for dir in plain packed routed/k; do zcat -f $dir/[!_]* | cut -f2 | sort | cmp - want; done; ls routed/k | wc -l`, "201\n")
	})
}

func TestAWriteSoakLeaksNoDescriptors(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.write("soak.py", `import glob, os, sys
for i in range(int(sys.argv[1])):
    for out in glob.glob("mnt/out/*"):
        os.mkdir(f"{out}/d")
        for mode in "w", "a":
            with open(f"{out}/d/f", mode) as f: f.write(f"k\t{i}\n")
        with open(f"{out}/d/gone", "w+") as f: os.remove(f.name); f.write("k\tx"); f.seek(0); f.read()
        os.rename(f"{out}/d/f", f"{out}/kept"); os.rmdir(f"{out}/d")
`)
		// Pipes are go-fuse's pool for splicing, and a close reaches the server late.
		s.want(waiting+`
			mrfs mount mnt`+threeOutputs+`; pid=`+serverPID+`
			held() { find /proc/$pid/fd -lname '/*' ! -lname '/dev/*' ! -lname '/sys/*' 2> /dev/null | wc -l; }
			at_rest() { (($(held) == 4)); } # three locks and the spools' directory
			/usr/bin/python3 soak.py 20; mrfs sync mnt; await at_rest
			find "$TMPDIR" */_temporary -type f ! -name in-use | wc -l
			mrfs unmount mnt; zcat -f plain/kept packed/kept.gz routed/k/kept | xargs`, "2\nk 19 k 19 k 19 k 19 19 19\n")
	})
}

// peakMiB runs a script that may fail, and gives the memory of its largest process.
func (s *sandbox) peakMiB(script string) (peak int64, output string) {
	testenv.NeedTools(s.t, "/usr/bin/time")
	// Our own child would start with this process's peak.
	r := s.try(`/usr/bin/time -q -f %M -o "$TMPDIR/peak" bash -c "$1" 2>&1`, script)
	kib, err := strconv.ParseInt(strings.TrimSpace(s.sh(`cat "$TMPDIR/peak"`)), 10, 64)
	must(s.t, err)
	return kib >> 10, r.stdout
}

func TestAHundredThousandKeys(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := newSandbox(t)
	// On a disk, syncing these files would stall every other test.
	s.sh(`mkdir out; ((EUID)) || mount -t tmpfs none out`)
	s.sh(`for v in a b; do seq -f "%g	$v" 100000; done > in`)
	peak, out := s.peakMiB(`ulimit -n 256; mrfs-release run -q in -o out --route '{key}'`)
	if peak > 250 || out != "" {
		t.Errorf("it took %d MiB and printed %q", peak, out)
	}
	s.want(`find out -name '[0-9]*' -exec cat {} + | paste -sd ' \n' | uniq -c`, " 100000 a b\n")
}

func TestTooManyKeysAreRefusedBeforeAnyBecomesAFile(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := newSandbox(t)
	peak, out := s.peakMiB(`echo > in; mrfs-release run in -o out --route '{key}/{file}' --map 'seq inf'`)
	if peak > 300 || !strings.Contains(out, "record 1000001: more than 1000000 distinct keys") {
		t.Errorf("it took %d MiB and printed %q", peak, out)
	}
	s.want(`ls`, "in\n")
}

func TestARunOnAFullDiskKeepsTheEarlierResult(t *testing.T) {
	t.Parallel()
	needRoot(t)
	s := newSandbox(t)
	s.sh(`mkdir small; mount -t tmpfs -o size=1m none small; seq 300000 > in; echo old > old; mrfs run -q old -o small/out; mrfs run -q old -o out`)
	for _, job := range []string{
		`-o small/out`,
		`-o small/out --reducers 1`,
		`-o small/out --route {key} --map 'sed "s/^/k\t/"'`,
		`-o out --tmp small --route {key}/{file} --map 'sed "s/^/k\t/"'`,
		// These tasks ignore their errors.
		`-o small/out --map 'cat > $MRFS_OUT/main/f 2> /dev/null || true'`,
		`-o out --tmp small --compress gzip --map 'cat > $MRFS_OUT/main/f 2> /dev/null || true'`,
	} {
		s.wantError(`mrfs-release run in --maps 1 -j 1 --if-exists replace `+job, 1, "no space left")
		s.want(`cat {.,small}/out/{_SUCCESS,[!_]*}; ls small`, "old\nold\nout\n")
	}
}

func TestACommitWithNoRoomKeepsTheEarlierResult(t *testing.T) {
	t.Parallel()
	needRoot(t)
	s := newMountSandbox(t)
	s.sh(`mkdir small; mount -t tmpfs -o size=256k none small; echo old > old; mrfs run -q old -o small/out`)
	s.wantError(`mrfs exec -o small/out --if-exists replace -- sh -c 'echo new > $MRFS/out/main/f; ! cat /dev/zero > small/filler 2> /dev/null'`, 1, "no space left")
	s.want(`ls -A small/out | xargs; cat small/out/part-*`, ".manifest.json _SUCCESS part-m-00000\nold\n")
}

func TestAMountEndsUnderItsWriters(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		const busy = waiting + `mrfs mount mnt` + threeOutputs + `
			for o in mnt/out/*; do { exec 3>> $o/log; while printf 'k\tv\n' >&3; do echo 1 > $o/$RANDOM; done; } 2> /dev/null & done
			await test -s mnt/out/plain/log -a -s mnt/out/packed/log -a -s mnt/out/routed/log
			`
		s.want(busy+`mrfs unmount --abort mnt; wait; ls -A . "$TMPDIR" | grep -v tmp: | xargs`, ".: mnt\n")
		s.want(busy+endServer("TERM")+`wait; find . "$TMPDIR" -name '_*' -o -name 'mrfs-*' -o -name .mrfs-lock`, "")
	})
}

func TestKeysAndNamesStayText(t *testing.T) {
	t.Parallel()
	s := newMountSandbox(t)
	const name = "$(touch ran);`touch ran` '\"\n-x"
	s.write("in/"+name, "../up\t1\n$(touch ran)\t2\n_SUCCESS\t3\n"+s.path("absolute")+"\t4\n")
	s.want(`
		mrfs run -q in -o a/out --route '{key}' --map 'cat "$MRFS_FILE"'
		mrfs exec in -o b/out --route '{key}/{file}' -- sh -c 'cp in/* "$MRFS"/out/main'
		ls . a b | xargs; ls a/out | sed s/^%2F.*/%2F/ | xargs; find b/out -type f ! -name '[._]*' -exec cat {} + | sort | xargs; find . -name ran`,
		".: a b in a: out b: out\n$(touch ran) %2E%2E %2F %5FSUCCESS _SUCCESS\n1 2 3 4\n")
	s.wantError(`mrfs run in -o c --map 'ln -s "$PWD"/in $MRFS_OUT/main/link'`, 1, "only files and directories")
	s.wantError(`mrfs run in -o c --map 'mkdir $MRFS_OUT/main/_temporary; echo > $MRFS_OUT/main/_temporary/f'`, 1, "the commit needs that name")
	s.sh(`test ! -e c/_SUCCESS`)
}

func TestOtherUsersCannotReachAJobsWork(t *testing.T) {
	t.Parallel()
	needRoot(t)
	s := newMountSandbox(t)
	other := s.asNobody()
	// The mrfs command refuses by itself, so this speaks to the mount's server.
	s.write("ask.py", `import socket, sys
with socket.socket(socket.AF_UNIX) as server:
    server.connect("\0" + sys.argv[1])
    try: server.send(b'{"request": "%s"}\n' % sys.argv[2].encode()); print(server.recv(99))
    except ConnectionError: print(b"")
`)
	const ask = `ask() { /usr/bin/python3 ask.py "$(findmnt -no SOURCE "$PWD/mnt")" $1; }; `
	s.want(ask+`umask 022; mrfs mount mnt --atomic --reducers 1`+threeOutputs+`
		printf 'k\tsecret\n' | tee mnt/out/{plain,packed,routed}/f > mnt/shuffle/map/f
		ask sync; grep -rl secret plain routed "$TMPDIR" | wc -l`, "b'{}\\n'\n5\n")
	other.want(ask+`ask commit; ask abort; ! grep -rls secret plain routed "$TMPDIR"`, "b''\nb''\n")
	s.sh(`test ! -e plain/_SUCCESS; mrfs unmount mnt`)
	other.want(`cat routed/k/f`, "secret\n")
}
