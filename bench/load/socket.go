package main

import (
	"bufio"
	"io"
	"net"
	"syscall"
	"unsafe"
)

// bufferedSocket fetches many TLS records with each system call.
type bufferedSocket struct {
	net.Conn
	in *bufio.Reader
}

func (b bufferedSocket) Read(p []byte) (int, error) { return b.in.Read(p) }

func dialSocket(address string) net.Conn {
	tcp := must(net.Dial("tcp", address)).(*net.TCPConn)
	raw := must(tcp.SyscallConn())
	socket := rawSocket{tcp, newTransfer(syscall.SYS_READ, raw.Read), newTransfer(syscall.SYS_WRITE, raw.Write)}
	return bufferedSocket{socket, bufio.NewReaderSize(socket, 128<<10)}
}

// rawSocket makes its system calls without telling Go's scheduler. They never
// block, and telling it wakes the thread that looks for calls that do.
type rawSocket struct {
	net.Conn
	read, write transfer
}

func (s rawSocket) Read(p []byte) (int, error) {
	n, err := s.read(p)
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (s rawSocket) Write(p []byte) (sent int, err error) {
	for n := 0; sent < len(p) && err == nil; sent += n {
		n, err = s.write(p[sent:])
	}
	return sent, err
}

// A transfer moves some of p, which is not empty. It serves one goroutine at a time.
type transfer func(p []byte) (int, error)

func newTransfer(trap uintptr, whenReady func(func(fd uintptr) bool) error) transfer {
	var (
		data  []byte
		count uintptr
		errno syscall.Errno
	)
	try := func(fd uintptr) bool {
		count, _, errno = syscall.RawSyscall(trap, fd, uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)))
		return errno != syscall.EAGAIN
	}
	return func(p []byte) (int, error) {
		data = p
		if err := whenReady(try); err != nil {
			return 0, err
		}
		if errno != 0 {
			return 0, errno
		}
		return int(count), nil
	}
}
