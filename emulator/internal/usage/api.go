package usage

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

// GroupVersion is the API that Handler serves.
var GroupVersion = schema.GroupVersion{Group: "metrics.k8s.io", Version: "v1beta1"}

var podMetrics = GroupVersion.WithResource("pods").GroupResource()

// kubelets asks only loopback, where the emulated nodes have certificates that nobody can verify.
var kubelets = &http.Client{
	Timeout:   10 * time.Second,
	Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, IdleConnTimeout: 10 * time.Second},
}

type podList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`

	Items []Pod `json:"items"`
}

// Handler is the backend of the APIService. The API server has authorized each request that it passes on.
func Handler(client kubernetes.Interface) http.Handler {
	root := "GET /apis/" + GroupVersion.String()
	mux := http.NewServeMux()
	mux.HandleFunc(root, func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, metav1.APIResourceList{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: GroupVersion.String(),
			APIResources: []metav1.APIResource{
				{Name: podMetrics.Resource, Namespaced: true, Kind: "PodMetrics", Verbs: []string{"get", "list"}},
			},
		})
	})
	list := func(w http.ResponseWriter, r *http.Request) {
		if watch := r.FormValue("watch"); watch == "true" || watch == "1" {
			refuse(w, apierrors.NewMethodNotSupported(podMetrics, "watch"))
			return
		}
		pods, err := gather(r.Context(), client, r.PathValue("namespace"), r.FormValue("labelSelector"), r.FormValue("fieldSelector"))
		if err != nil {
			refuse(w, err)
			return
		}
		reply(w, http.StatusOK, podList{TypeMeta: kind("PodMetricsList"), Items: pods})
	}
	mux.HandleFunc(root+"/pods", list)
	mux.HandleFunc(root+"/namespaces/{namespace}/pods", list)
	mux.HandleFunc(root+"/namespaces/{namespace}/pods/{name}", func(w http.ResponseWriter, r *http.Request) {
		namespace, name := r.PathValue("namespace"), r.PathValue("name")
		switch pods, err := gather(r.Context(), client, namespace, "", "metadata.name="+name); {
		case err != nil:
			refuse(w, err)
		case len(pods) == 0:
			refuse(w, apierrors.NewNotFound(podMetrics, namespace+"/"+name))
		default:
			pods[0].TypeMeta = kind("PodMetrics")
			reply(w, http.StatusOK, pods[0])
		}
	})
	return mux
}

func kind(name string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: GroupVersion.String(), Kind: name}
}

func reply(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // fails only if the caller has gone
}

func refuse(w http.ResponseWriter, err error) {
	refusal, known := errors.AsType[*apierrors.StatusError](err)
	if !known {
		refusal = apierrors.NewInternalError(err)
	}
	status := refusal.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	reply(w, int(status.Code), status)
}

// gather pairs Running pods with samples by name, as metrics-server does. So a new pod may show its namesake's for one period.
func gather(ctx context.Context, client kubernetes.Interface, namespace, labels, fields string) ([]Pod, error) {
	running := metav1.ListOptions{
		ResourceVersion: "0", LabelSelector: labels, FieldSelector: strings.TrimSuffix("status.phase=Running,"+fields, ","),
	}
	pods, err := client.CoreV1().Pods(namespace).List(ctx, running)
	if err != nil {
		return nil, err
	}
	sampled, err := askNodes(ctx, client, namespace, pods.Items)
	found := []Pod{}
	for _, pod := range pods.Items {
		if usage, ok := sampled[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}]; ok {
			usage.Labels, usage.CreationTimestamp = pod.Labels, metav1.Now()
			found = append(found, usage)
		}
	}
	return found, err
}

func askNodes(ctx context.Context, client kubernetes.Interface, namespace string, pods []corev1.Pod) (map[types.NamespacedName]Pod, error) {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{ResourceVersion: "0", LabelSelector: NodeLabel})
	if err != nil {
		return nil, err
	}
	ports := map[string]int32{}
	for _, node := range nodes.Items {
		ports[node.Name] = node.Status.DaemonEndpoints.KubeletEndpoint.Port
	}
	sampled, asked := map[types.NamespacedName]Pod{}, map[int32]bool{}
	for _, pod := range pods {
		if port, emulated := ports[pod.Spec.NodeName]; emulated && !asked[port] {
			asked[port] = true
			for _, usage := range ask(ctx, port, namespace) {
				sampled[types.NamespacedName{Namespace: usage.Namespace, Name: usage.Name}] = usage
			}
		}
	}
	return sampled, nil
}

// ask gives nothing for a node that does not answer, whose pods metrics-server leaves out too.
func ask(ctx context.Context, port int32, namespace string) (pods []Pod) {
	url := fmt.Sprintf("https://127.0.0.1:%d%s?namespace=%s", port, Path, namespace)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil
	}
	response, err := kubelets.Do(request)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	if json.NewDecoder(response.Body).Decode(&pods) != nil {
		return nil
	}
	return pods
}
