package radio

import (
	"math"
	"testing"
	"time"
)

func modem(sf int) Modem { return Modem{Frequency: 868_200_000, Bandwidth: 125_000, SF: sf, CR: 5} }

// The figures were calculated apart from this code, from the firmware's source.
func TestAirtimeOfReticulumPackets(t *testing.T) {
	modems := []Modem{modem(7), modem(8), modem(9), modem(10), modem(11), modem(12), {Bandwidth: 250_000, SF: 8, CR: 5}}
	for bytes, row := range map[int][]int64{
		20:  {73, 123, 226, 453, 823, 1810, 68},
		99:  {191, 328, 595, 1108, 2052, 4268, 170},
		115: {211, 369, 656, 1231, 2298, 4923, 191},
		131: {237, 410, 738, 1354, 2462, 5415, 211},
		168: {288, 502, 902, 1640, 3035, 6562, 257},
		483: {796, 1383, 2480, 4551, 8282, 17875, 704},
	} {
		for i, m := range modems {
			if got := m.Airtime(bytes).Round(time.Millisecond).Milliseconds(); got != row[i] {
				t.Errorf("%d bytes at %+v: %d ms, want %d", bytes, m, got, row[i])
			}
		}
	}
}

// The table of the Pigeonhole specification: seconds at SF7, SF9 and SF12.
func TestAirtimeOfPigeonholeOperations(t *testing.T) {
	for _, c := range []struct {
		name    string
		sizes   []int
		seconds [3]float64
	}{
		{"one full frame", []int{254}, [3]float64{0.416, 1.291, 9.347}},
		{"write 256, request", []int{483}, [3]float64{0.80, 2.48, 17.87}},
		{"write 256, Channel", []int{451, 115}, [3]float64{0.96, 2.99, 21.82}},
		{"its answer", []int{83, 115}, [3]float64{0.38, 1.17, 8.70}},
		{"box found, request", []int{435}, [3]float64{0.72, 2.25, 16.40}},
		{"box found, Channel", []int{419, 115}, [3]float64{0.91, 2.85, 20.83}},
		{"push 256", []int{451}, [3]float64{0.75, 2.34, 16.89}},
		{"write 1549, request", []int{211, 483, 483, 483, 387}, [3]float64{3.40, 10.58, 76.42}},
		{"write 1549, Channel", []int{499, 499, 499, 483, 115}, [3]float64{3.46, 10.76, 78.39}},
		{"1549 found, request", []int{211, 483, 483, 483, 339}, [3]float64{3.33, 10.37, 74.95}},
		{"1549 found, Channel", []int{499, 499, 499, 451, 115}, [3]float64{3.41, 10.62, 77.41}},
	} {
		for i, sf := range []int{7, 9, 12} {
			if got := modem(sf).airtimeOfAll(c.sizes).Seconds(); math.Abs(got-c.seconds[i]) > 0.00501 {
				t.Errorf("%s at SF%d: %.3f s, want %.2f", c.name, sf, got, c.seconds[i])
			}
		}
	}
}

func TestFramesAndBitRate(t *testing.T) {
	for bytes, want := range map[int]int{1: 1, 254: 1, 255: 2, 507: 2, 508: 3} {
		if got := Frames(bytes); got != want {
			t.Errorf("Frames(%d) = %d, want %d", bytes, got, want)
		}
	}
	if got := modem(8).modulation().BitRate(); got != 3125 {
		t.Errorf("SF8 runs at %d bit/s, want 3125", got)
	}
}
