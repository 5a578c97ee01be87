package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"mrfs/internal/testing/hadooptest"
	"mrfs/internal/testing/testenv"
)

var yarn = cluster{
	engine: "yarn", onHDFS: true, slow: true, absentQueue: "-Dmapreduce.job.queuename=absent",
	jobID:     `echo $CONTAINER_ID | cut -d_ -f2,3`,
	cancelled: `yarn application -status application_$(cat job) 2>&1 | grep 'Final-State : KILLED'`,
}

func needYARN(t *testing.T) {
	t.Helper()
	hadooptest.Need(t)
	if _, err := os.Stat(filepath.Join(os.Getenv("HADOOP_HOME"), "with-yarn")); err != nil {
		testenv.Missing(t, `the cluster has no YARN; run eval "$(scripts/hadoop.sh start --yarn)"`)
	}
}

// Parallel tests start when all others have ended, and so meet no killed daemon.
func TestYARN(t *testing.T) {
	needYARN(t)
	t.Parallel()
	yarn.suite(t)
	t.Run("paths that nodes cannot see", func(t *testing.T) {
		s := yarn.withInput(t)
		s.wantError(`seq 9 > n; mrfs run --engine yarn n -o $DATA/out`, 1, "cannot see", "/n;", "HDFS")
		s.wantError(`mrfs run --engine yarn $DATA/in -o $DATA/out -o side=side`, 1, "cannot see", "/side;")
		s.wantFiles("in")
	})
	t.Run("odd output name", func(t *testing.T) {
		hadooptest.Slow(t)
		const out = "it's a, {b} [c]* 50% é #1"
		s := yarn.withInput(t)
		s.sh(`mrfs run --engine yarn $DATA/in -o "$DATA/$1"`, out)
		s.wantFiles("in", out+"/", out+"/.manifest.json", out+"/_SUCCESS", out+"/part-m-00000")
	})
}
