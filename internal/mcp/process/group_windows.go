package process

import (
	"fmt"
	"os/exec"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A group is a job object, whose processes end when it is closed.
type group struct{ kill func() }

func startGroup(cmd *exec.Cmd) (group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return group{}, fmt.Errorf("creating a job object: %w", err)
	}
	g := group{sync.OnceFunc(func() { _ = windows.CloseHandle(job) })}
	if err := cmd.Start(); err != nil {
		g.kill()
		return group{}, err
	}
	if err := assign(job, cmd.Process.Pid); err != nil {
		g.kill()
		_ = cmd.Process.Kill() // It may have ended already.
		_ = cmd.Wait()
		return group{}, fmt.Errorf("putting the process in a job object: %w", err)
	}
	return g, nil
}

func assign(job windows.Handle, pid int) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(pid))
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(process) }()
	return windows.AssignProcessToJobObject(job, process)
}

// terminate kills, as Windows has no gentler way that console programs heed.
func (g group) terminate() { g.kill() }
func (g group) finish()    { g.kill() }
