"""Parameter boxes, the classifier, KRnet, and the strategies that choose where to simulate next."""
