package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"

	"mrfs/internal/testing/s3test"
)

// An s3Sandbox gives scripts $S, a new bucket behind a proxy.
type s3Sandbox struct {
	*sandbox
	bucket *s3test.Bucket
	proxy  *s3test.Proxy
}

func onS3(s *sandbox) s3Sandbox {
	s.t.Helper()
	on := s3Sandbox{s, s3test.NewBucket(s.t), s3test.NewProxy(s.t)}
	s.env = append(append(s.env, s3test.Env(on.proxy.URL)...), "S="+on.bucket.Root)
	return on
}

// wantTidy wants no upload left, and nothing of a job's work or lock.
func (s s3Sandbox) wantTidy() {
	s.t.Helper()
	left := s.bucket.Uploads()
	for key := range s.bucket.Objects("") {
		if strings.Contains(key, "_temporary") || strings.Contains(key, ".mrfs-") {
			left = append(left, key)
		}
	}
	if len(left) > 0 {
		s.t.Errorf("left in the bucket: %q", left)
	}
}

func TestS3ThroughTheMount(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, plain *sandbox) {
		s := onS3(plain)
		s.want(`seq 200000 > numbers
			mrfs exec -o $S/in -- sh -c 'cp numbers "$MRFS"/out/main/'
			mrfs mount mnt -i remote=${S/s3:/s3a:}/in -i local=numbers --split-size 256K -o $S/out -o here=here
			cat mnt/in/remote/* | cmp - numbers
			tac $(ls -r mnt/in/remote/*) | cmp - <(tac numbers)
			ls mnt/in/remote | xargs -P4 -I{} sh -c 'awk /7/ mnt/in/remote/{} | tee mnt/out/here/{} > mnt/out/main/{}'
			mkdir mnt/out/main/d; echo old > mnt/out/main/f; echo gone > mnt/out/main/g
			mrfs sync mnt; mrfs cat --allow-unfinished $S/out/f
			echo new > mnt/out/main/f; mv mnt/out/main/f mnt/out/main/d/; rm mnt/out/main/g
			mrfs unmount mnt
			mrfs cat $S/out/'split-*' | cmp - <(grep 7 numbers)
			cat here/split-* | cmp - <(grep 7 numbers)
			mrfs cat $S/out/'{f,g,d/none,d/f}'`, "old\nnew\n")
		s.wantTidy()

		s.bucket.Put("log", "one\n")
		s.sh(`mrfs mount mnt $S/log; cat mnt/in/main/*`)
		s.bucket.Put("log", "one\ntwo\n")
		s.want(`if cat mnt/in/main/*; then exit 1; fi; grep -o replaced mnt/meta/errors | uniq; mrfs unmount --abort mnt`, "replaced\n")
	})
}

func TestS3OutputRules(t *testing.T) {
	t.Parallel()
	s := onS3(newSandbox(t))
	s.want(`printf '12:00 +%%\ta\n\xff\tb\n\x01\tc\n' > in
		mrfs run -q in -o $S/o --route '{key}.txt'; mrfs verify $S/o > /dev/null; mrfs cat $S/o | sort`, "a\nb\nc\n")
	s.wantError(`mrfs run -q in -o $S/o`, 1, "if-exists")
	s.want(`mrfs run -q in -o $S/o --if-exists append --map 'echo d' --maps 1; mrfs cat $S/o | sort`, "a\nb\nc\nd\n")
	s.wantError(`mrfs run -q $S/o -o $S/o --if-exists replace`, 1, "input")
	s.want(`mrfs run -q in -o $S/o --if-exists replace --map 'cut -f2' --reduce :count --reducers 1; mrfs cat $S/o`, "a\t1\nb\t1\nc\t1\n")
	s.wantError(`mrfs run -q in -o s3://no-such-bucket/o`, 1, "no such bucket")
	s.wantError(`mrfs cat $S/none`, 1, "no such file")
	s.wantError(`mrfs cat --anonymous $S/o`, 1, "access denied", "--anonymous")
	s.wantError(`AWS_ACCESS_KEY_ID= AWS_SECRET_ACCESS_KEY= mrfs cat $S/o`, 1, "no AWS credentials")
	s.wantTidy()
}

func TestS3TheCommitsOwnFiles(t *testing.T) {
	t.Parallel()
	s := onS3(newSandbox(t))
	s.bucket.Put("in", "1\n2\n")
	const skipping = `mrfs run -q $S/in -o $S/out --if-exists replace --skip-bad 1 --map 'awk "/2/ { exit 1 } 1"'; `
	s.want(skipping+skipping+`mrfs cat $S/out`, "1\n")
	if skipped := s.bucket.Objects("out/_skipped/"); len(skipped) != 1 {
		t.Errorf("the skipped records are %q", skipped)
	}
	s.sh(`mrfs run -q --only-new $S/in -o $S/new`)
	s.bucket.Put("in", "1\n2\n3\n")
	s.want(`for again in 1 2; do mrfs run -q --only-new $S/in -o $S/new; done; mrfs cat $S/new`, "1\n2\n3\n")
	if left := s.bucket.Uploads(); len(left) > 0 {
		t.Errorf("uploads are left: %q", left)
	}
}

func TestS3AFailedJobIsResumedAndKeepsNoSecret(t *testing.T) {
	t.Parallel()
	s := onS3(newSandbox(t))
	s.bucket.Put("in", "1\n2\n3\n")
	const job = `mrfs run $S/in --lines 1 -j 1 -o $S/out --map 'read n; test $n != 3 -o -e fixed && echo $n | tee -a ran'`
	s.sh(`if ` + job + `; then exit 1; fi`)
	for key, data := range s.bucket.Objects("") {
		if strings.Contains(data, s3test.Secret) || key != "in" && !strings.Contains(key, "_temporary") {
			t.Errorf("%s holds %q", key, data)
		}
	}
	s.want(`touch fixed; `+job+` -q --resume; cat ran; mrfs cat $S/out`, "1\n2\n3\n1\n2\n3\n")
	s.wantTidy()
}

func TestS3AKilledCommitIsFinishedByTheNextJob(t *testing.T) {
	t.Parallel()
	s := onS3(newSandbox(t))
	s.sh(`seq 3 > in; mrfs run -q in --lines 1 -o $S/out --map 'echo old'`)
	const job = `mrfs run -q in --lines 2 -o $S/out --if-exists replace`
	killed := s.command("exec " + job)
	var started sync.Mutex
	started.Lock()
	s.proxy.Follow(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPost && r.URL.Query().Has("uploadId") {
			started.Lock()
			defer started.Unlock()
			_ = killed.Process.Signal(syscall.SIGKILL)
			panic(http.ErrAbortHandler)
		}
		server.ServeHTTP(w, r)
	})
	must(t, killed.Start())
	started.Unlock()
	if killed.Wait() == nil {
		t.Fatal("the job was not killed")
	}
	s.proxy.Follow(nil)
	s.wantError(`mrfs cat $S/out`, 1, "commit")
	s.proxy.Follow(s3test.Later)
	s.wantError(`mrfs run -q in -o $S/out`, 1, "already holds")
	s.want(`mrfs cat $S/out`, "1\n2\n3\n")
	s.wantTidy()
}

// A stand-in for sbatch starts each array's first worker, which then takes all tasks.
func TestS3FromAClustersWorkers(t *testing.T) {
	t.Parallel()
	s := onS3(newSandbox(t))
	s.write("bin/sbatch", `#!/bin/sh
		echo "$@" >> "$LOG"; cat > "$LOG.script"
		until [ "$1" = /dev/stdin ]; do shift; done; shift
		SLURM_ARRAY_TASK_ID=0 sh "$LOG.script" "$@"; echo 1`)
	s.write("bin/squeue", "#!/bin/sh\n")
	s.write("bin/scancel", "#!/bin/sh\n")
	s.bucket.Put("in", "a\nb\na\n")
	const standIn = `chmod +x bin/*; export PATH=$PWD/bin:$PATH LOG=$PWD/log; `
	s.want(standIn+`mrfs run -q $S/in --lines 2 --reduce :count --reducers 2 -o $S/out --engine slurm; mrfs cat $S/out | sort
		grep -c -e `+s3test.Secret+` log || true`, "a\t2\nb\t1\n0\n")
	s.wantTidy()

	s.bucket.Put("n.csv.gz", s.sh(`seq 300000 | gzip`))
	s.want(standIn+`XDG_CACHE_HOME=/dev/null mrfs run -q $S/n.csv.gz --split-compressed --maps 3 --map 'wc -l' --engine slurm |
		awk '$1 > 0 { n += $1; filled++ } END { print filled, n }'`, "3 300000\n")

	s.proxy.Follow(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		if r.Header.Get("Authorization") != "" {
			t.Errorf("%s is signed", s3test.Describe(r))
		}
		w.Header().Set("ETag", `"public"`)
		_, _ = fmt.Fprint(w, "open data\n")
	})
	s.want(standIn+`mrfs run -q --anonymous $S/public --engine slurm`, "open data\n")
}
