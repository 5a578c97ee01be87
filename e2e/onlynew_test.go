package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"mrfs/internal/testing/testenv"
)

func TestOnlyNewThroughRunExecAndMount(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.want(`mkdir in; printf 'n,text\n1,"a\nb"\n2,"c\n' > in/t.csv
			job=(in --only-new --header repeat -o out)
			copy='for f in $MRFS/in/main/*; do [ ! -e $f ] || cp $f $MRFS/out/main/; done'
			mrfs exec "${job[@]}" -- sh -c "$copy" 2> log; grep -c 'last line of .*t.csv' log
			printf 'd"\n' >> in/t.csv; mv in/t.csv in/t.csv.1
			mrfs mount m "${job[@]}"; ls m/in/main; mrfs unmount --abort m
			mrfs cat "${job[@]}"
			mrfs mount m "${job[@]}"; MRFS=m sh -c "$copy"; mrfs unmount m
			mrfs exec "${job[@]}" -- sh -c "$copy"
			ls -li out > before; mrfs run "${job[@]}" 2>&1; ls -li out | cmp - before
			cd out; tail -n +1 split-*`,
			"1\nsplit-00001\nn,text\n2,\"c\nd\"\nnothing is new\n"+
				"==> split-00000 <==\nn,text\n1,\"a\nb\"\n\n==> split-00001 <==\nn,text\n2,\"c\nd\"\n")
	})
}

func TestWhatOnlyNewRefuses(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(`echo 1 > n; mrfs run -q n -o plain; for d in out other; do mrfs run -q n --only-new -o $d; done; echo 2 >> n`)
	s.wantError(`mrfs run n --only-new`, 2, "-o DIR")
	s.wantError(`mrfs run n --only-new -o out --if-exists replace`, 2, "if-exists")
	s.wantError(`mrfs run n --only-new -o out --head 1`, 2, "head")
	s.wantError(`mrfs run <(echo 1) --only-new -o out`, 2, "pipe")
	s.wantError(`mrfs run n --only-new -o plain`, 1, "no --only-new job wrote")
	s.wantError(`mrfs run n --only-new -o out -o side=other`, 1, "not written by the same")
	s.wantError(`mrfs run n --only-new -o out --encoding latin1`, 1, "keep those options")
	s.wantError(`mrfs run -q n -o other --if-exists append; mrfs run n --only-new -o other`, 1, "no --only-new job wrote")
	s.wantError(`mrfs run -q n --only-new -o out --map 'mrfs run n --only-new -o out 2> inner || cat'; cat inner >&2`, 0, "locked by another job")
	s.want(`sort out/part-*`, "1\n2\n")
	s.wantError(`truncate -s -1 out/.mrfs-ledger; mrfs run n --only-new -o out`, 1, ".mrfs-ledger", "damaged")
}

func TestOnlyNewResumesWithWhatItHadPlanned(t *testing.T) {
	t.Parallel()
	newSandbox(t).want(`job() { mrfs run -q n --only-new -o out --lines 1 -j 1 --map 'cat; [ $MRFS_TASK = m-00000 -o -e fixed ]' "$@"; }
		echo 1 > n; job; seq 2 3 >> n; ! job 2> log; touch fixed; echo 4 >> n
		job --resume; sort out/part-* | xargs; job; sort out/part-* | xargs`, "1 2 3\n1 2 3 4\n")
}

func TestOnlyNewKnowsTheMembersOfArchives(t *testing.T) {
	t.Parallel()
	newSandbox(t).want(`job() { mrfs run -q in --only-new -o out; sort out/part-* | xargs; }
		mkdir in; echo 1 > in/a; job
		echo 2 >> in/a; mv in/a .; echo 3 > b; tar cf in/all.tar a b; job
		echo 4 > c; tar rf in/all.tar c; job; gzip in/all.tar; job; job`, "1\n1 2 3\n1 2 3 4\n1 2 3 4\n1 2 3 4\n")
}

func TestExampleCronLogs(t *testing.T) {
	t.Parallel()
	withExamples(newSandbox(t)).want(`job() { "$examples/cron-logs.sh" 'app.log*' out 2>&1; }
		printf '2024-05-01T23:59 %s\n' 'ERROR a' 'INFO b' > app.log; job; job
		echo '2024-05-01T23:59 ERROR c' >> app.log; gzip -S .1.gz app.log; echo '2024-05-02T00:00 ERROR d' > app.log; job
		for day in out/2*; do sort $day/* | cut -d' ' -f3 | xargs; done`, "a c\nd\n")
}

// A logModel is a service that logs, logrotate, and a cron job that is often killed.
type logModel struct {
	*sandbox
	random *rand.Rand
	// written holds every line that was begun, and unwritten the rest of the last.
	written   []string
	unwritten string
	// script gathers the round's steps.
	script strings.Builder
}

func (m *logModel) step(format string, args ...any) { fmt.Fprintf(&m.script, format+"\n", args...) }

// write adds some lines, and stops within the last unless whole is set.
func (m *logModel) write(lines int, whole bool) {
	text := m.unwritten
	for range lines {
		line := fmt.Sprintf("%d %s", len(m.written), strings.Repeat("x", m.random.IntN(1<<m.random.IntN(13))))
		m.written, text = append(m.written, line), text+line+"\n"
	}
	cut := len(text)
	if !whole && cut > 0 {
		cut -= m.random.IntN(cut - strings.LastIndexByte(text[:cut-1], '\n'))
	}
	m.unwritten = text[cut:]
	m.step("printf %%s '%s' >> logs/app.log", text[:cut])
}

// rotation returns the command for one, once the last line is whole.
func (m *logModel) rotation() string {
	m.write(0, true)
	return "rotate " + []string{"create", "copytruncate"}[m.random.IntN(2)]
}

func (m *logModel) play() {
	pick := func(choices ...string) string { return choices[m.random.IntN(len(choices))] }
	m.step(`rm -rf logs out side state; mkdir logs; : > logs/app.log
		rotate() { printf '%%s\n' "$PWD/logs/app.log {" 'rotate 99' $1 %s } > conf; chmod 644 conf; logrotate -f -s state conf; }
		job() { mrfs-killable run -q 'logs/*' --only-new -o out -o side=side --map 'tee $MRFS_OUT/side/f' %s "$@"; }`,
		pick("", "compress", "compress delaycompress"), pick("", "--combine", "--split-size 3K", "--reducers 1", "--compress gzip"))
	for range 12 {
		switch m.random.IntN(10) {
		case 0, 1, 2:
			m.write(m.random.IntN(6), m.random.IntN(2) == 0)
		case 3, 4:
			m.step("%s", m.rotation())
		case 5:
			m.step("job; rm -f logs/app.log.%s", pick("2*", "[1-9]*"))
		case 6:
			m.step("job & job %s || true; wait", pick("", "--resume"))
		case 7:
			m.step("job & sleep 0.0%d; %s; wait", m.random.IntN(4), m.rotation())
		default:
			m.step("KILL_AT=%d job %s || true", 1+m.random.IntN(16), pick("", "--resume"))
		}
	}
	m.write(1, true)
	m.step("job; job; test -e out/_SUCCESS -a ! -e out/_temporary -a ! -e side/_temporary")
}

// MRFS_ROTATION_ROUNDS sets how many rounds are played.
func TestOnlyNewGivesEveryLineOnceWhileLogsRotateAndJobsDie(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	testenv.NeedTools(t, "logrotate")
	must(t, buildKillable())
	rounds, err := strconv.ParseUint(os.Getenv("MRFS_ROTATION_ROUNDS"), 10, 64)
	if err != nil {
		rounds = 5
	}
	const batch = 125 // A round mostly waits, so -parallel pays.
	for first := uint64(0); first < rounds; first += batch {
		t.Run(fmt.Sprint("from seed ", first), func(t *testing.T) {
			t.Parallel()
			playRounds(t, first, min(first+batch, rounds))
		})
	}
}

func playRounds(t *testing.T, first, end uint64) {
	s := newSandbox(t)
	for seed := first; seed < end; seed++ {
		m := &logModel{sandbox: s, random: rand.New(rand.NewPCG(seed, 19))}
		m.play()
		s.write("round.sh", m.script.String())
		r := s.try(`. ./round.sh`)
		slices.Sort(m.written)
		want := strings.Join(m.written, "\n") + "\n"
		if r.status != 0 || s.sh(`zcat -f out/part-* | sort`) != want || s.sh(`zcat -f side/f-* | sort`) != want {
			t.Fatalf("seed %d: status %d; of %d lines, these came: %s\n%s\n%s", seed, r.status, len(m.written),
				s.try(`zcat -f out/part-* | cut -d' ' -f1 | sort -n | xargs`).stdout, s.sh(`sed 's/xxx*/x/' round.sh`), r.stderr)
		}
	}
}

func TestOnlyNewDoesNotTakeTheCopyOfARotatingLogForASecondFile(t *testing.T) {
	t.Parallel()
	// A large copy takes long to sync, so it may be some seconds old before its log is truncated.
	newSandbox(t).want(`job() { mrfs run -q 'app.log*' --only-new -o out; }
		echo 1 > app.log; job; echo 2 >> app.log
		cp app.log app.log.1; sleep 1.1
		{ sleep 0.1; : > app.log; } &
		job || true; wait; job; sort out/part-* | xargs`, "1 2\n")
}

func TestOnlyNewOnS3(t *testing.T) {
	t.Parallel()
	s := onS3(newSandbox(t))
	const job = `mrfs run -q $S/in --only-new -o $S/out; mrfs cat $S/out | sort | xargs`
	s.bucket.Put("in/a", "1\n")
	s.want(job, "1\n")
	s.bucket.Put("in/a", "1\n2\n")
	s.bucket.Put("in/b", "1\n")
	s.want(job, "1 1 2\n")
	s.bucket.Put("in/a", "1\n2\n")
	s.want(job+"; "+job, "1 1 2\n1 1 2\n")
}
