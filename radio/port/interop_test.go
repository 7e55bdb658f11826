//go:build interop

package port

import (
	"cmp"
	"os"
	"os/exec"
	"slices"
	"testing"
)

// Python accepts the virtual RNode as a real one, and our driver hears it.
func TestInteropPythonRNodeInterface(t *testing.T) {
	v := startAir(t, 2)
	ours := drive(t, v.Path(0), fast)
	ours.next(Up)

	python := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("ROOST_PYTHON"), "python3"), "../../testdata/peers/rnode_echo.py", t.TempDir(), v.Path(1))
	python.Stdout, python.Stderr = t.Output(), t.Output()
	_, err := python.StdinPipe()
	must(t, err)
	must(t, python.Start())
	t.Cleanup(func() { _ = python.Wait() }) // the test's context has killed it

	const headerSize = 19
	ready := ours.next(Frame).Data
	if len(ready) < headerSize || string(ready[headerSize:]) != "ready" {
		t.Fatalf("Python's first packet is %x", ready)
	}
	header := ready[:headerSize]
	for _, size := range []int{1, 400} {
		ours.Send(slices.Concat(header, pattern(size)))
		ours.next(Sent)
		ours.frame(slices.Concat(header, []byte("-91 6.5 "), pattern(size)))
	}
}
