package e2e

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"mrfs/internal/testing/testenv"
)

// The reader takes a first byte, changes the source, and reads on. What it gets
// must be the start of the true bytes, and all of them unless it gets an error.
func TestASourceThatChangesMidRead(t *testing.T) {
	t.Parallel()
	sources := map[string]string{"plain": "log", "decoded": "log --newline any"}
	changes := map[string]string{
		"shortened": `truncate -s 5000001 log`,
		"replaced":  `mv log log.1; tr 1 2 < log.1 > log`,
		"removed":   `rm log`,
		"rewritten": `tr 1 2 < want | dd of=log bs=64K conv=notrunc status=none`,
		"regrown":   `cat want want | tr 1 2 > log`,
	}
	readers := map[string]string{
		"mount": `mrfs-release mount mnt $job -o out --cache-size 256K; read_on < mnt/in/main/split-00000 || touch failed; ! mrfs unmount mnt`,
		"cat":   `mrfs-release cat $job | read_on || touch failed`,
		"run":   `export -f read_on change; ! mrfs-release run $job -o out --maps 1 --map 'read_on'; touch failed`,
	}
	for source, job := range sources {
		for name, change := range changes {
			t.Run(source+"/"+name, func(t *testing.T) {
				t.Parallel()
				s := newMountSandbox(t)
				s.sh(`seq -f %099g 80000 > want`)
				for reader, script := range readers {
					r := s.try(`rm -rf log* out failed; cp want log; touch -d yesterday log; job='` + job + `'
						change() { ` + change + `; }
						read_on() { dd bs=1 count=1 status=none > got; change; cat >> got; }
						` + script + `
						test ! -e out/_SUCCESS
						test -e failed || cmp got want`)
					// What run has spliced into a task's pipe is the file's own pages.
					if source != "plain" || reader != "run" {
						s.sh(`cmp -n "$(wc -c < got)" got want`)
					}
					if r.status != 0 || r.stderr != "" && !strings.Contains(r.stderr, "the input changed") {
						t.Errorf("%s: %+v", reader, r)
					}
				}
			})
		}
	}
}

// mixedInputs mounts the same lines as an input for each way of reading.
func mixedInputs(s *sandbox, flags string) (want []byte, inputs []string) {
	s.sh(`seq -f %049g 12000 > want; gzip -k want; sed 's/$/\r/' want > crlf; mkdir small; split -n l/20 want small/
		mrfs mount mnt -i plain=want -i gzip=want.gz -i crlf=crlf -i csv=want -i small=small --set csv.format=csv --set small.combine=true ` + flags)
	return []byte(s.read("want")), []string{"plain", "gzip", "crlf", "csv", "small"}
}

// readSomething reads a random range or record of one of mixedInputs.
func (s *sandbox) readSomething(random *rand.Rand, input string, want []byte) error {
	const lineLength = 50
	name, from, length := "mnt/in/"+input+"/split-00000", random.IntN(len(want)), random.IntN(200<<10)
	if want = want[from:min(from+length, len(want))]; random.IntN(3) == 0 {
		number := from/lineLength + 1
		name, from, want = fmt.Sprint("mnt/records/", input, "/split-00000/", number), 0, fmt.Appendf(nil, "%049d", number)
	}
	f, err := os.Open(s.path(name))
	if err != nil {
		return err
	}
	defer f.Close()
	// Otherwise the kernel would answer most reads itself.
	if err := unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED); err != nil {
		return err
	}
	got := make([]byte, len(want))
	if _, err := f.ReadAt(got, int64(from)); err != nil || !bytes.Equal(got, want) {
		return fmt.Errorf("%s: wrong bytes from %d, or %w", name, from, err)
	}
	return nil
}

func (s *sandbox) readAtOnce(readers, reads int, seed uint64, inputs []string, want []byte) {
	var group sync.WaitGroup
	for reader := range readers {
		group.Go(func() {
			random := rand.New(rand.NewPCG(seed, uint64(reader)))
			for range reads {
				if err := s.readSomething(random, inputs[random.IntN(len(inputs))], want); err != nil {
					s.t.Error(err)
				}
			}
		})
	}
	group.Wait()
}

func TestTwoHundredReadersAtOnce(t *testing.T) {
	t.Parallel()
	s := newMountSandbox(t)
	want, inputs := mixedInputs(s, "--cache-size 1M")
	s.readAtOnce(200, 2, 1, inputs, want)
	s.sh(`mrfs unmount mnt`)
}

func TestAFullTmpOnlySlowsDecodedSplits(t *testing.T) {
	t.Parallel()
	needRoot(t)
	s := newMountSandbox(t)
	for _, fill := range []string{":", "head -c 300K /dev/zero > full/filler"} {
		s.sh(`rm -rf ./*; mkdir full; mount -t tmpfs -o size=300K none full; ` + fill)
		want, inputs := mixedInputs(s, "--tmp full")
		s.readAtOnce(4, 8, 2, inputs, want)
		s.want(`tac mnt/in/gzip/* | tac | cmp - want; cat mnt/meta/errors; mrfs unmount mnt; umount -l full`, "")
	}
}

func TestTheCacheHasNoNameAndIsPrivate(t *testing.T) {
	t.Parallel()
	needRoot(t)
	s := newMountSandbox(t)
	s.sh(`echo secret | gzip > a.gz; echo open > open; chmod 600 a.gz; mrfs mount mnt a.gz open --allow-other; cat mnt/in/main/* mnt/records/main/*/1 mnt/meta/main/*`)
	s.want(`ls -A "$TMPDIR"; find /proc/`+serverPID+`/fd -lname '*mrfs-cache*' -exec stat -Lc '%a %h' {} +`, "600 0\n")
	other := s.asNobody()
	other.want(`for f in in/main/split-00000 records/main/split-00000/1{,.key} meta/main/split-00000.json; do cat mnt/$f || :; done 2>&1 | grep -c 'Permission denied'
		! ls mnt/records/main/split-00000; cat mnt/records/main/split-00001/1`, "4\nopen")
	s.sh(`mrfs unmount mnt; mrfs mount mnt open`)
	other.want(`for f in in records meta; do ls mnt/$f || :; done 2>&1 | grep -c 'Permission denied'`, "3\n")
	s.sh(`mrfs unmount mnt`)
}

func TestInputPastALimitIsRefusedInLittleMemory(t *testing.T) {
	t.Parallel()
	testenv.NeedTools(t, "prlimit")
	s := newMountSandbox(t)
	s.sh(`head -c 2M /dev/zero | gzip > one.gz; cat $(printf 'one.gz %.0s' {1..1000}) > bomb.gz
		echo a | gzip | cat - bomb.gz > late-bomb.gz
		printf 'a\n"' > quote.csv; printf 'a\n' > line; truncate -s 100G quote.csv line
		cp --sparse=always line middle; printf '\nb\nc\n' >> middle`)
	claim := string(binary.BigEndian.AppendUint32(nil, 2_000_000_000))
	const text = "\x19org.apache.hadoop.io.Text"
	header := "SEQ\x06" + text + text + "\x00\x00"
	marker := strings.Repeat("m", 16)
	for name, data := range map[string]string{
		"class.seq":    "SEQ\x06\x8c" + claim,
		"metadata.seq": header + claim + "\x8c" + claim,
		"record.seq":   header + "\x00\x00\x00\x00" + marker + claim + "\x00\x00\x00\x01",
		"group.rc":     "RCF\x01\x00\x00\x00\x00\x01\x1chive.io.rcfile.column.number\x011" + marker + claim + claim + claim,
		"chunk.snappy": claim + claim,
		"chunk.lz4":    claim + claim,
		"window.zst":   "\x28\xb5\x2f\xfd\x00\xa8\x00\x00\x00",
	} {
		// Sparse, so that no length is refused for passing the file's end.
		s.write(name, data)
		must(t, os.Truncate(s.path(name), 8<<30))
	}
	const capped = `prlimit --data=$((200 << 20)) mrfs-release `
	for _, name := range strings.Fields("bomb.gz late-bomb.gz quote.csv line middle class.seq metadata.seq record.seq group.rc chunk.snappy chunk.lz4 window.zst") {
		job := name + " --max-record 4M --split-size 1T"
		const lessWarnings = ` 2> log || { status=$?; grep -v warning log >&2; exit $status; }` // NULs look like binary data
		s.wantError(capped+`cat `+job+` > /dev/null`+lessWarnings, 1, name, "offset")
		s.wantError(capped+`exec `+job+` -- sh -c 'cat "$MRFS"/in/main/* "$MRFS"/records/main/*/2 > /dev/null 2>&1'`+lessWarnings, 1, name, "offset")
	}
	s.wantError(capped+`splits line --split-size 1`, 1, "more than 2000000 splits")
	s.wantError(capped+`splits "$(printf '{a,b}%.0s' {1..60})"`, 2, "more than 10000")
}
