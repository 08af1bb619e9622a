//go:build !linux

package guard

import "syscall"

func (Sandbox) namespaces() *syscall.SysProcAttr { return &syscall.SysProcAttr{} }
