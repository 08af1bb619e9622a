//go:build linux

package emulator_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/tfjoblab/tfjoblab/emulator"
	"github.com/tfjoblab/tfjoblab/emulator/faketf"
)

// environ returns what the pod's latest process was really given.
func (l *lab) environ(pod string) map[string]string {
	l.control(pod, "")
	l.mu.Lock()
	defer l.mu.Unlock()
	pid := 0
	for _, e := range l.processes {
		if e.Pod == pod {
			pid = e.PID
		}
	}
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	l.Expect(err).NotTo(HaveOccurred())
	env := map[string]string{}
	for entry := range strings.SplitSeq(string(data), "\x00") {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env
}

func (l *lab) path(pod, path string) string {
	return filepath.Join(l.environ(pod)["FAKETF_ROOT"], path)
}

func (l *lab) file(pod, path string) func() (string, error) {
	path = l.path(pod, path)
	return func() (string, error) {
		data, err := os.ReadFile(path)
		return string(data), err
	}
}

func (l *lab) setConfigMap(name, value string) {
	api := client.CoreV1().ConfigMaps(l.ns)
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"key": value}}
	if _, err := api.Update(l.ctx, configMap, metav1.UpdateOptions{}); err != nil {
		l.Expect(api.Create(l.ctx, configMap, metav1.CreateOptions{})).NotTo(BeNil())
	}
}

func mount(pod *corev1.Pod, path string, source corev1.VolumeSource) *corev1.Pod {
	name := fmt.Sprintf("v%d", len(pod.Spec.Volumes))
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	pod.Spec.Containers[0].VolumeMounts = append(pod.Spec.Containers[0].VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path})
	return pod
}

var (
	settings       = corev1.LocalObjectReference{Name: "settings"}
	settingsVolume = corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: settings}}
	settingsVar    = corev1.EnvVar{Name: "SETTING", ValueFrom: &corev1.EnvVarSource{
		ConfigMapKeyRef: &corev1.ConfigMapKeySelector{LocalObjectReference: settings, Key: "key"},
	}}
	claimVolume = corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}
)

func TestEnvironment(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	l.create(newPod("p",
		settingsVar,
		corev1.EnvVar{Name: "IP", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}},
		corev1.EnvVar{Name: "TF_NOTE", Value: "$(SETTING) at $(IP)"},
		corev1.EnvVar{Name: "GODEBUG", Value: "gctrace=1"},
		corev1.EnvVar{Name: "FAKETF_BIND", Value: "127.0.0.1"},
		corev1.EnvVar{Name: "FAKETF_CONTROL_PORT", Value: "4000"},
	))
	l.await("p", "Pending tensorflow=CreateContainerConfigError")
	l.setConfigMap("settings", "one")
	l.await("p", up)
	ip := l.get("p").Status.PodIP
	l.Expect(l.environ("p")).To(And(
		HaveKeyWithValue("TF_NOTE", "one at "+ip), HaveKeyWithValue("FAKETF_BIND", ip), HaveKeyWithValue("HOSTNAME", "p"),
		Not(HaveKey("GODEBUG")), Not(HaveKey("PATH"))))
	l.Expect(l.node.ControlURL(l.ns, "p", "")).To(Equal("http://" + ip + ":4000"))
}

func TestMountedFilesFollowUpdates(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	pod := mount(newPod("p"), "/etc/settings", settingsVolume)
	l.create(mount(pod, "/etc/pod", corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{
		Items: []corev1.DownwardAPIVolumeFile{{Path: "labels", FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.labels"}}},
	}}))
	l.Eventually(func() []corev1.ContainerStatus { return l.get("p").Status.ContainerStatuses }).Should(
		ContainElement(HaveField("State.Waiting.Message", `configmap "settings" not found`)))
	l.setConfigMap("settings", "one")
	l.Expect(l.file("p", "/etc/settings/key")()).To(Equal("one"))

	l.setConfigMap("settings", "two")
	l.Eventually(l.file("p", "/etc/settings/key")).Should(Equal("two"))
	l.patch("p", `{"metadata":{"labels":{"a":"b"}}}`)
	l.Eventually(l.file("p", "/etc/pod/labels")).Should(Equal(`a="b"`))
}

func TestAPodWithoutProcessesWaitsForWhatItReads(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{NoProcesses: true})
	l.create(newPod("variable", settingsVar))
	l.create(mount(newPod("volume"), "/etc/settings", settingsVolume))
	l.await("variable", "Pending tensorflow=CreateContainerConfigError")
	l.await("volume", "Pending tensorflow=ContainerCreating")

	l.setConfigMap("settings", "one")

	l.await("variable", up)
	l.await("volume", up)
}

func TestAVolumeThatNothingMountsMayBeMissing(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	pod := newPod("p")
	pod.Spec.Volumes = []corev1.Volume{{Name: "spare", VolumeSource: settingsVolume}}
	l.create(pod)
	l.await("p", up)
}

func TestLaggingFilesAreFreshAtTheStart(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{VolumeLag: time.Hour})
	l.setConfigMap("settings", "one")
	l.create(mount(newPod("early"), "/etc/settings", settingsVolume))
	early := l.file("early", "/etc/settings/key")
	l.setConfigMap("settings", "two")
	l.create(mount(newPod("late"), "/etc/settings", settingsVolume))
	l.Expect(l.file("late", "/etc/settings/key")()).To(Equal("two"))
	l.Consistently(early).Should(Equal("one"))
}

func TestSharedVolumes(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{SharedPath: "/shared"})
	host := t.TempDir()
	for _, name := range []string{"a", "b"} {
		pod := mount(newPod(name), "/claim", claimVolume)
		mount(pod, "/host", corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: host}})
		l.create(mount(pod, "/own", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}))
	}
	for _, dir := range []string{"/claim", "/host", "/shared", "/own"} {
		l.Expect(os.WriteFile(l.path("a", dir+"/file"), []byte(dir), 0o600)).To(Succeed())
	}
	root := l.path("a", "/")
	l.delete("a")
	l.Eventually(root).ShouldNot(BeADirectory())
	for _, dir := range []string{"/claim", "/host", "/shared"} {
		l.Expect(l.file("b", dir+"/file")()).To(Equal(dir))
	}
	l.Expect(os.ReadDir(l.path("b", "/own"))).To(BeEmpty())
	l.Expect(os.ReadDir(host)).To(BeEmpty())
}

func TestStandIns(t *testing.T) {
	var named []string
	l := newLab(t, emulator.NodeOptions{OnStandIn: func(s emulator.StandIn) { named = append(named, s.Kind+" "+s.Name) }})
	pod := mount(mount(newPod("p", settingsVar), "/etc/settings", settingsVolume), "/claim", claimVolume)
	mount(pod, "/keys", corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "keys"}})
	pod.Spec.NodeName = "gpu-7"
	pod.Spec.Containers[0].ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{
		HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromInt32(8080)},
	}}
	l.create(pod)
	l.await("p", up)
	l.Expect(l.node.Stop()).To(Succeed())
	l.Expect(named).To(ConsistOf("ConfigMap settings", "Secret keys", "PersistentVolumeClaim data", "Node gpu-7"))
}

func (l *lab) lookup(pod, name string) func() (string, error) {
	resolver := l.environ(pod)["FAKETF_RESOLVER"]
	return func() (string, error) {
		resp, err := http.Get(resolver + "?name=" + name)
		if err != nil {
			return "", err
		}
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		return fmt.Sprint(resp.StatusCode, " ", string(body)), err
	}
}

func TestNamesFollowTheDNSPolicy(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	server := newPod("server")
	server.Labels = map[string]string{"a": "b"}
	l.create(server)
	l.createService("svc", server.Labels)
	short := "svc." + l.ns + ".svc"
	l.Eventually(l.lookup("server", short)).Should(HavePrefix("200"))
	own := func(nameserver string, searches ...string) corev1.PodSpec {
		return corev1.PodSpec{DNSPolicy: corev1.DNSNone, DNSConfig: &corev1.PodDNSConfig{Nameservers: []string{nameserver}, Searches: searches}}
	}
	for name, c := range map[string]struct {
		spec        corev1.PodSpec
		short, full string
	}{
		"host":           {corev1.PodSpec{HostNetwork: true}, "404", "404"},
		"host-cluster":   {corev1.PodSpec{HostNetwork: true, DNSPolicy: corev1.DNSClusterFirstWithHostNet}, "200", "200"},
		"default":        {corev1.PodSpec{DNSPolicy: corev1.DNSDefault}, "404", "404"},
		"none-outside":   {own("192.0.2.1", "cluster.local"), "404", "404"},
		"none-cluster":   {own("10.96.0.10", "example.com", "cluster.local"), "200", "200"},
		"none-no-search": {own("10.96.0.10"), "404", "200"},
	} {
		pod := newPod(name)
		pod.Spec.HostNetwork, pod.Spec.DNSPolicy, pod.Spec.DNSConfig = c.spec.HostNetwork, c.spec.DNSPolicy, c.spec.DNSConfig
		l.create(pod)
		l.Expect(l.lookup(name, short)()).To(HavePrefix(c.short), name)
		l.Expect(l.lookup(name, short+".cluster.local")()).To(HavePrefix(c.full), name)
	}
}

func TestNamesFollowTheService(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	l.create(newPod("p"))
	l.await("p", up)
	lookup := l.lookup("p", "svc."+l.ns+".svc")
	l.createService("svc", map[string]string{"a": "b"})
	l.Consistently(lookup).Should(HavePrefix("404"))
	l.patch("p", `{"metadata":{"labels":{"a":"b"}}}`)
	l.Eventually(lookup).Should(Equal("200 " + l.get("p").Status.PodIP + "\n"))
}

func TestReplicasTrainThroughTheirServices(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{})
	for _, role := range []string{"chief", "ps", "worker"} {
		config := fmt.Sprintf(`{"cluster":{"chief":["chief.%[1]s.svc:2222"],"ps":["ps.%[1]s.svc:2222"],"worker":["worker.%[1]s.svc:2222"]},
			"task":{"type":%[2]q,"index":0}}`, l.ns, role)
		pod := newPod(role, corev1.EnvVar{Name: "TF_CONFIG", Value: config}, corev1.EnvVar{Name: faketf.ScriptEnv, Value: "{}"})
		pod.Labels = map[string]string{"role": role}
		l.create(pod)
		l.createService(role, pod.Labels)
	}
	l.await("chief", "Succeeded tensorflow=Completed:0")
	message := l.get("chief").Status.ContainerStatuses[0].State.Terminated.Message
	l.Expect(faketf.ReadResult([]byte(message))).To(HaveField("Value", faketf.ExpectedValue(faketf.DefaultSteps)))
	l.await("ps", up)
}

func (l *lab) createService(name string, selector map[string]string) {
	l.Expect(client.CoreV1().Services(l.ns).Create(l.ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: selector},
	}, metav1.CreateOptions{})).NotTo(BeNil())
}

func TestImagesAreCheckedAmongStandIns(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{NoProcesses: true, OnStandIn: func(emulator.StandIn) {}, CheckImages: true})
	pod := newPod("p")
	pod.Spec.Containers[0].Image = emulator.UnpullableImage
	l.create(pod)
	l.await("p", "Pending tensorflow=ImagePullBackOff")
}

func TestAProgramInPlaceOfFaketf(t *testing.T) {
	l := newLab(t, emulator.NodeOptions{Program: func(_ *corev1.Pod, env map[string]string) (emulator.Program, error) {
		return emulator.Program{Args: []string{"sh", "-c", `echo "$WHO in $PWD"; exit 7`}, Env: []string{"WHO=" + env["USER"] + "@" + env["HOSTNAME"]}, Dir: "/"}, nil
	}})
	pod := newPod("p", corev1.EnvVar{Name: "USER", Value: "trainer"})
	pod.Spec.InitContainers = []corev1.Container{box("init")}
	l.create(pod)
	l.await("p", "Failed init=Completed:0 tensorflow=Error:7")
	l.Expect(l.node.Logs(l.ns, "p", "")).To(BeEquivalentTo("trainer@p in /\n"))
}
