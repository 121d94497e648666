# kubectl apply --kustomize deploy
# This file is above kubernetes/ because kustomize reads nothing outside its folder, and the front needs haproxy/.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - kubernetes/nodes.yaml
  - kubernetes/front.yaml
configMapGenerator:
  - name: irmill-haproxy
    files:
      - haproxy/haproxy.cfg
      - haproxy/nodes.lua
      - kubernetes/nodes.cfg
images:
  # Set newName to where you pushed the image.
  - name: irmill
    newName: irmill
    newTag: latest
