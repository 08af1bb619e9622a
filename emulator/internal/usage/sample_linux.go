package usage

import (
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Read samples a process, without its children.
func Read(pid int) (Sample, error) {
	// This is clock_getcpuclockid(3). /proc counts in ticks of 10 ms, which in a window of a second would be 10 millicores.
	var cpu unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|2), &cpu); err != nil {
		return Sample{}, err
	}
	at := time.Now()
	process, err := procfs.NewProc(pid)
	if err != nil {
		return Sample{}, err
	}
	stat, err := process.Stat()
	return Sample{At: at, CPU: time.Duration(cpu.Nano()), Memory: int64(stat.ResidentMemory())}, err
}
