package worker

import "os"

// executable names the binary that is running, even after an upgrade has replaced or removed its file.
func executable() (string, error) { return "/proc/self/exe", nil }

// introduceToKernel names the process for top, and makes it the first to be killed when the machine runs out of memory.
// A worker can do without either.
func introduceToKernel() {
	_ = os.WriteFile("/proc/self/comm", []byte(processName), 0)
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
}
